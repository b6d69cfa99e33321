"""What users choose among. The command line reads it without importing anything slow."""

TASK_NAMES = ("colorize", "denoise", "upscale")
PRESETS = ("draft", "standard", "best")
LARGEST_SCALE = 8
