"""What users choose among. The command line reads it without importing anything slow."""

from typing import Literal, get_args

Net = Literal["guided", "iizuka", "dncnn", "edsr", "smsnet"]
Method = Literal["tcr+pseudo", "tcr", "tcr-labelled", "pseudo", "mean-teacher", "adversarial", "augment", "supervised"]

TASK_NAMES = ("colorize", "denoise", "upscale")
PRESETS = ("draft", "standard", "best", "paper-tcr", "paper-pseudo")
NETS, METHODS = get_args(Net), get_args(Method)
LARGEST_SCALE = 8
