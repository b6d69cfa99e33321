from dataclasses import replace
from fractions import Fraction

import opentimelineio as otio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import indexed, shot

from vidssl.analysis.shot_lists import read_shot_list, write_shot_list
from vidssl.analysis.shots import Shot
from vidssl.errors import VidsslError
from vidssl.media.timecode import Clock

SHOTS = [Shot(0, 9), Shot(9, 30, 3), Shot(30, 31), Shot(31, 40)]
PICTURES = shot(1, 40, (32, 18))


def film(folder, rate=25, timecode=None):
    def prepare(_, stream):
        if timecode:
            stream.metadata["timecode"] = timecode

    source, index = indexed(folder, PICTURES, crf=30, rate=rate, prepare=prepare)
    return source, replace(index, shots=SHOTS)


@pytest.mark.parametrize("suffix", ["csv", "edl", "otio"])
@pytest.mark.parametrize(
    ("rate", "timecode"), [(Fraction(24000, 1001), "09:59:59:12"), (Fraction(30000, 1001), "01:00:59;10"), (18, None)]
)
def test_a_shot_list_comes_back_the_same(tmp_path, suffix, rate, timecode):
    source, index = film(tmp_path, rate, timecode)
    write_shot_list(tmp_path / f"shots.{suffix}", index, source)
    assert read_shot_list(tmp_path / f"shots.{suffix}", source) == SHOTS


def test_an_edl_has_the_source_timecode_and_exclusive_out_points(tmp_path):
    source, index = film(tmp_path, Fraction(24000, 1001), "09:59:59:12")
    write_shot_list(tmp_path / "shots.edl", index, source)
    last = [line for line in (tmp_path / "shots.edl").read_text().splitlines() if line[:1].isdigit()][-1]
    assert last.split()[-4:] == ["10:00:00:19", "10:00:01:04"] * 2


def test_a_given_list_replaces_detection(tmp_path):
    (tmp_path / "shots.csv").write_text("\ufeffFirst Frame;note\r\n00:00:01:05;x\r\n\r\n12;\r\n", encoding="utf-8")
    assert indexed(tmp_path, PICTURES, shot_list=tmp_path / "shots.csv")[1].shots == [
        Shot(0, 12),
        Shot(12, 30),
        Shot(30, 40),
    ]


def test_an_editor_s_edl_is_read_by_its_record_times(tmp_path):
    (tmp_path / "cut.edl").write_text(
        "TITLE: Cut\nFCM: NON-DROP FRAME\n\n"
        "001  A001 V C 12:00:00:00 12:00:00:05 01:00:00:00 01:00:00:10\nM2 A001 012.5 12:00:00:00\n"
        "002  A001 A C 12:00:00:00 12:00:00:20 01:00:00:00 01:00:00:20\n"
        "003  A002 V C 03:00:00:00 03:00:01:05 01:00:00:10 01:00:01:15\n"
    )
    assert read_shot_list(tmp_path / "cut.edl", film(tmp_path)[0]) == [Shot(0, 10), Shot(10, 40)]


def test_an_existing_file_is_kept(tmp_path):
    source, index = film(tmp_path)
    (tmp_path / "shots.csv").write_text("mine")
    with pytest.raises(VidsslError, match="another name"):
        write_shot_list(tmp_path / "shots.csv", index, source)
    assert (tmp_path / "shots.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "", r"\.csv, \.edl or \.otio"),
        ("a.csv", "first_frame\n", "no shots"),
        ("a.csv", "first_frame\n5\n5", "line 3: two shots"),
        ("a.csv", "first_frame\n40", "outside the video"),
        ("a.csv", "first_frame,timecode\n6,00:00:00:05", "out of date"),
        ("a.csv", "first_frame,dissolve\n6,yes", "whole frames"),
        ("a.csv", "# vidssl shot list version 2\nfirst_frame\n0", "newer"),
        ("a.edl", "001 AX V C 00:00:00:00 00:00:01:00 00:00:00:00 00:00:01:00", "25 frames long and the video is 40"),
        ("a.edl", "001 AX V C 00:00:00:00 00:00:01:29 00:00:00:00 00:00:01:29", "25 frames a second"),
        ("a.edl", "hello", "0 video tracks"),
        ("a.otio", "{", "as OTIO"),
        ("a.otio", "[1]", "as OTIO"),
    ],
)
def test_mistakes_are_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(VidsslError, match=message):
        read_shot_list(tmp_path / name, film(tmp_path)[0])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.integers(0, 2_000_000), st.sampled_from([(24, False), (30, False), (30, True), (60, True)]))
def test_timecodes_agree_with_opentimelineio(count, kind):
    clock, rate = Clock(*kind), kind[0] * 1000 / 1001
    assert clock.label(count) == otio.opentime.to_timecode(otio.opentime.RationalTime(count, rate), rate, kind[1])
    assert clock.count(clock.label(count)) == count
