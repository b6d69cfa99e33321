"""The built-in presets, as TOML files."""
