"""Headless Chromium, with WebGL in software."""

import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")


@contextmanager
def opened(url, size, **options):
    """Fails if the page throws an error, or asks for anything from elsewhere."""
    from playwright.sync_api import sync_playwright

    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with sync_playwright() as driver:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=flags)
        viewport = dict(zip(("width", "height"), size, strict=True))
        page = browser.new_page(viewport=viewport, **options)
        page.set_default_timeout(90_000)
        page.route(lambda asked: not asked.startswith((url, "data:", "blob:")), refuse)
        page.on("pageerror", faults.append)
        page.goto(url)
        yield page
        browser.close()
    assert not faults


def screenshot(page, style=None):
    return np.asarray(Image.open(io.BytesIO(page.screenshot(style=style))).convert("RGB"))
