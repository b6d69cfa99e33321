from vidssl_cli.reporting import Bars, Lines, reporting
from vidssl_cli.screen import Screen


def lines_for(capsys, events):
    """Each event is (second, stage, done, total)."""
    report = Lines(Screen(), clock=iter([0, *(event[0] for event in events)]).__next__)
    for _, *update in events:
        report.update(*update)
    return capsys.readouterr().out.splitlines()


def test_a_stage_in_the_middle_of_another_does_not_count_towards_its_estimate(capsys):
    events = [(0, "Training", 0, 4), (5, "Training", 1, 4), (5, "Labelling", 0, 1), (50, "Labelling", 1, 1)]
    lines = lines_for(capsys, [*events, (55, "Training", 2, 4)])
    assert lines == ["Labelling: 1/1 in 45 s", "Training: 2/4 (about 10 s left)"]


def test_a_long_render_leaves_a_short_log(capsys):
    lines = lines_for(capsys, [(done, "Rendering", done, 36_000) for done in range(36_001)])
    assert 10 < len(lines) < 60 and lines[-1] == "Rendering: 36000/36000 in 10 h 00 min"


def test_a_terminal_gets_bars(capsys, monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    with reporting() as report:
        assert isinstance(report, Bars)
        for done in (0, 1):
            report.update("Rendering", done, 9)
        report.notice("[/not markup]")
    out, err = capsys.readouterr()
    assert not out and all(text in err for text in ("━", "1/9", "left", "[/not markup]"))
