"""What users choose among. The command line reads it without importing anything slow."""

TASK_NAMES = ("colorize", "denoise", "upscale")
PRESETS = ("draft", "standard", "best", "paper-tcr", "paper-pseudo")
NETS = ("guided", "iizuka", "dncnn", "edsr", "smsnet")
METHODS = ("tcr+pseudo", "tcr", "tcr-labelled", "pseudo", "mean-teacher", "adversarial", "augment", "supervised")
LARGEST_SCALE = 8
