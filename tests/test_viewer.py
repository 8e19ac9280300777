import time
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import stylecli
from stylecli.pictures import read_picture
from stylecli.viewer.scene import PHOTO, ViewedScene
from stylecli.workspace import Workspace
from tests.browser import needs_chromium, opened, screenshot
from tests.village import psnr

SIZE = (900, 560)
BESIDE_THE_PANEL = (slice(150, None), slice(0, 520))


@pytest.fixture
def viewer(workspace):
    viewer = stylecli.view(port=0)
    yield viewer
    viewer.stop()


def comes_to_show(page, picture):
    for _ in range(40):
        if psnr(screenshot(page)[BESIDE_THE_PANEL], picture[BESIDE_THE_PANEL]) > 30:
            return True
        time.sleep(0.3)
    return False


def test_it_listens_on_loopback_and_refuses_other_sites_pages(viewer):
    assert viewer.url.startswith("http://127.0.0.1:")
    with pytest.raises(InvalidStatus, match="403"):
        connect(viewer.url.replace("http", "ws"), origin="https://example.org", proxy=None)


@needs_chromium
def test_it_shows_our_render_and_a_saved_path_has_its_views(viewer, workspace):
    scene = ViewedScene(Workspace(workspace))
    start = scene.start.resized(SIZE)
    start = type(start).centred(SIZE, start.focal_px[1], start.rotation, start.position)
    with opened(viewer.url, SIZE) as page:
        assert comes_to_show(page, scene.draw(start, "vangogh"))
        page.get_by_label("Look").first.click()
        page.get_by_role("option", name=PHOTO).click()
        assert comes_to_show(page, first := scene.draw(start, PHOTO))
        page.get_by_role("button", name="Add keyframe").click()
        page.mouse.move(200, 300), page.mouse.down(), page.mouse.move(225, 300), page.mouse.up()
        page.wait_for_timeout(2000)
        page.get_by_role("button", name="Add keyframe").click()
        page.get_by_role("button", name="Save path").click()
        page.wait_for_function("document.querySelector('textarea').value.startsWith('Saved')")
        options = stylecli.RenderOptions(
            photo=True, path="workspace/paths/path-1.json", frames=2, size=SIZE
        )
        stylecli.render_path("ends/", options=options)
        begins, ends = (read_picture(file) for file in sorted(Path("ends").iterdir()))
        page.get_by_role("button", name="Remove last keyframe").click(click_count=2)
        assert comes_to_show(page, ends)
    assert psnr(begins, first) > 35 > 25 > psnr(begins, ends)
