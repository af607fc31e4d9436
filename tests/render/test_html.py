"""What notebooks show, and the 3D page in a real browser."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from shapematch.errors import InputError
from shapematch.figures import figure, true_map
from shapematch.matching import Match
from shapematch.render import render_shape
from shapematch.render.html import match_html, save_match_page, shape_html
from shapematch.render.matches import render_match
from shapematch.tools.interpolation import Morph

SOURCE, TARGET = figure("horse", 2, vertices=1200), figure("horse", 5, vertices=1400)
TRUTH = true_map(SOURCE, TARGET)
NAME = '</script><b id="injected">"&'
RESULT = Match.from_map(SOURCE.shape.replace(name=NAME), TARGET.shape, TRUTH)


def colored(picture):
    return np.ptp(np.asarray(picture)[..., :3], axis=2) > 60


def halves(page):
    return np.hsplit(colored(Image.open(io.BytesIO(page.locator("#shapes").screenshot()))), 2)


def test_a_picture_is_an_array_that_displays_as_itself():
    picture = render_shape(SOURCE.shape, size=(60, 40))
    assert np.array_equal(Image.open(io.BytesIO(picture._repr_png_())), picture)
    assert type(picture / 255) is np.ndarray and np.isscalar(picture.mean()) and picture[0]._repr_png_() is None


def test_a_picture_shows_cautions_in_a_band_and_keeps_its_size():
    plain, mirrored = (render_match(replace(RESULT, mirrored=flag), (400, 200)) for flag in (False, True))
    assert plain.shape == mirrored.shape
    assert (plain[0] == 255).all() and colored(mirrored)[0].all() and mirrored[:15].min() < 150


def test_a_morph_displays_as_a_row_of_poses_under_its_cautions():
    html = Morph(replace(RESULT, reliability=0.1))._repr_html_()
    picture = colored(Image.open(io.BytesIO(base64.b64decode(re.search(r"base64,([^\"]*)", html)[1]))))
    cells = np.hsplit(picture[-200:], 5)
    assert picture[0].all() and min(cell.mean() for cell in cells) > 0.04 and (cells[0] ^ cells[4]).mean() > 0.02


def test_a_name_stays_text():
    for html in (shape_html(RESULT.source), match_html(RESULT)):
        assert "<b id" not in html and "&lt;b id" in html


def test_a_page_needs_its_suffix(tmp_path):
    with pytest.raises(InputError, match=r"end it in \.html"):
        save_match_page(tmp_path / "match.obj", RESULT)


def test_the_page_shows_partners_and_turns_both_shapes(open_page, tmp_path):
    save_match_page(tmp_path / "match.html", RESULT)
    page = open_page(tmp_path / "match.html")
    page.wait_for_selector("main.ready")
    assert page.locator("figcaption").first.text_content() == NAME and not page.locator("#injected").count()
    before = halves(page)
    assert min(half.mean() for half in before) > 0.04

    y, x = np.median(np.argwhere(before[0]), axis=0)
    for nudge in range(200):  # plotly picks at a frame that follows a move
        page.mouse.move(x + nudge % 2, y)
        page.evaluate("new Promise(requestAnimationFrame)")
        if page.locator(".annotation").count():
            break
    start, end = map(int, re.findall(r"vertex (\d+)", page.locator("#readout").text_content()))
    assert TRUTH[start] == end

    page.mouse.down()
    page.mouse.move(x + 120, y, steps=3)
    page.mouse.up()
    page.wait_for_function(
        "Math.abs(plots[1].layout.scene.camera.eye.x / plots[1].layout.scene.camera.eye.z - 0.4) > 0.3"
    )
    assert all((old ^ new).mean() > 0.02 for old, new in zip(before, halves(page), strict=True))


def test_a_notebook_cell_runs_the_page_with_its_cautions(open_page, tmp_path):
    cloud = replace(RESULT, target=TARGET.shape.replace(faces=TARGET.shape.faces[:0]), mirrored=True)
    (tmp_path / "cell.html").write_text(match_html(cloud), encoding="utf-8")
    frame = open_page(tmp_path / "cell.html").frame_locator("iframe")
    frame.get_by_text("Confidence").click()
    frame.locator("#legend").wait_for()
    assert "mirrored" in frame.locator(".caution").text_content()
