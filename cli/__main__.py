"""For `python -m vidssl_cli`."""

from .main import main

main()
