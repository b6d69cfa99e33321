"""The names that users choose among. The command line reads them without importing anything slow."""

TASK_NAMES = ("colorize", "denoise", "upscale")
PRESETS = ("draft", "standard", "best")
