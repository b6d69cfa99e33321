import hashlib
import json
import os
import re
import shutil
from collections import defaultdict
from types import SimpleNamespace

import imageio.v3 as imageio
import numpy as np
import pytest
import torch
from playwright.sync_api import sync_playwright
from tiny_film import CUT, FRAMES, lay_out_film

from vidssl.analysis.shots import Shot
from vidssl.api import Job, Placement, restore
from vidssl.jobs.notes import Notes, take_notes
from vidssl.jobs.review import Review
from vidssl.media.pictures import Picture
from vidssl.media.reading import open_source
from vidssl.rendering.finishing import Rendered
from vidssl.settings import load_settings

FILM_NAME = "<img src=x onerror=document.title='owned'>{{7*7}}.mkv"
STILL_NAME = '"><script>document.title="owned"<!-- &amp; é.png'


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    film, refs = lay_out_film(folder, FILM_NAME, {STILL_NAME: 3, "frame_000012.png": 12})
    return restore(Job("colorize", film, refs, folder / "out.mkv", steps=4, frames=(2, FRAMES - 1)))


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


def figures_in(page):
    return json.loads(re.search(r'<script id="figures" type="application/json">(.*?)</script>', page)[1])


def made_up_page(film, doubts, size=(8, 8), placements=()):
    """The page for a film of these doubts, with a cut every hundred frames."""
    shots = [Shot(start, start + 100) for start in range(0, len(doubts), 100)]
    index = SimpleNamespace(shots=shots, shot_of=lambda picture: picture // 100)
    rgb, whole, notes = torch.zeros(3, size[1], size[0]), range(len(doubts)), Notes()
    for start in whole[::1111]:
        segment = whole[start : start + 1111]
        results = (
            Rendered(Picture(picture, rgb), rgb, Picture(picture, rgb), doubts[picture], None) for picture in segment
        )
        notes.extend(Notes.model_validate_json(take_notes(results, segment, whole).model_dump_json()))
    review = Review(open_source(film), index, whole, notes, defaultdict(str))
    return review.page(Job("colorize", film, film.parent), load_settings("draft", "colorize"), list(placements), [])


def test_the_page_holds_figures_and_hashes(result):
    page, folder = result.review.read_text("utf-8"), result.output.parent
    figures = figures_in(page)
    assert (figures["first_frame"], len(figures["expected_psnr"])) == (2, FRAMES - 2)
    assert figures["shot_starts"] == [0, CUT]
    for file in (folder / FILM_NAME, folder / "refs" / STILL_NAME):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in page
    assert all(f"{each.psnr:.1f} dB" in page for each in result.references)


def test_the_contact_sheet_shows_grey_above_colour(result):
    sheet = imageio.imread(result.review.with_name("contact-sheet.jpg"))
    colourfulness = np.ptp(sheet, axis=2)
    assert colourfulness[: len(sheet) // 2].mean() < 2 < colourfulness[-60:].mean()


def test_a_feature_gives_a_small_page_that_finds_its_worst_frames(tmp_path):
    film, refs = lay_out_film(tmp_path)
    doubts = [1e-4] * 130_000
    # The second is in the same stretch as the first, but in another segment.
    doubts[77_777], doubts[77_769], doubts[129_999] = 1e-1, 5e-2, 1e-2
    placements = [Placement(refs / "frame_000003.png", frame, frame // 100, 1, 1) for frame in range(0, 130_000, 86)]
    page = made_up_page(film, doubts, placements=placements)
    assert len(page) < 2e6
    assert re.findall(r'data-frame="(\d+)"', page)[:2] == ["77777", "129999"]
    assert figures_in(page)["expected_psnr"][77_776:77_779] == [40, 10, 40]


def test_a_name_that_is_not_text_still_gives_a_page(tmp_path):
    film, refs = lay_out_film(tmp_path)
    gone = Placement(refs / os.fsdecode(b"caf\xe9.png"), 0, 0, 1, 1)
    assert rb"caf\udce9.png" in made_up_page(film, [1e-3], placements=[gone]).encode()


def test_the_page_works_in_a_browser_and_names_stay_text(result, browser):
    page, faults, fetched = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(result.review.as_uri())
    assert page.inner_text("h1") == FILM_NAME and page.title().startswith(FILM_NAME)
    assert page.locator("#references td").first.inner_text() == STILL_NAME
    assert page.locator("#training [class^=series]").count() == 3

    def colour_after_dragging_to(share):
        box = page.locator("#wipe").bounding_box()
        page.locator("#split").click(position={"x": share * box["width"], "y": 100})
        return np.ptp(imageio.imread(page.locator("#wipe").screenshot())[..., :3], axis=2).mean()

    assert colour_after_dragging_to(0.98) < colour_after_dragging_to(0.02) / 5
    expected = figures_in(page.content())["expected_psnr"]
    page.locator("#least-certain .card").first.click()
    assert expected[int(re.match(r"Frame (\d+)", page.inner_text("#shown"))[1]) - 2] == min(expected)
    page.locator("#timeline").hover(position={"x": 2, "y": 50})
    assert page.inner_text("#readout").startswith("Frame 2, shot 0:")
    assert not faults and [url for url in fetched if not url.startswith("data:")] == [result.review.as_uri()]


def test_a_large_picture_can_be_seen_pixel_for_pixel(tmp_path, browser):
    page = browser.new_page()
    page.set_content(made_up_page(lay_out_film(tmp_path)[0], [1e-3], size=(1200, 100)))
    page.check("#detail")
    assert page.get_attribute("#after", "src") == page.get_attribute("#typical .card", "data-detail-after")
