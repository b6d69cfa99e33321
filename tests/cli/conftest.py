import signal
import sys
from types import SimpleNamespace

import pytest
from vidssl_cli.main import main


@pytest.fixture
def vidssl(monkeypatch, capsys):
    """Runs the command in this process, which spares each test the import of torch."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["vidssl", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code or 0, out=out, err=err)

    monkeypatch.setattr(signal, "signal", lambda number, handler: None)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE"):
        monkeypatch.delenv(name, raising=False)
    return run
