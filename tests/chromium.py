"""The headless Chromium of the browser tests."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

_EXECUTABLE = shutil.which("chromium")
# Each of these features starts a renderer process per window, which costs more CPU time than most tests.
_DISABLED_FEATURES = (
    "WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup InitialWebUI WebUIReloadButton "
    "PreloadTopChromeWebUI SpareRendererForSitePerProcess"
).split()
# --disable-features replaces Playwright's own list, which includes these.
_PLAYWRIGHT_FEATURES = (
    "HttpsUpgrades MediaRouter NetworkTimeServiceQuerying OptimizationHints PaintHolding".split()
)
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-smooth-scrolling",
    f"--disable-features={','.join(_DISABLED_FEATURES + _PLAYWRIGHT_FEATURES)}",
]

needs_chromium = pytest.mark.skipif(_EXECUTABLE is None, reason="there is no chromium on the PATH")


@contextmanager
def launch_chromium():
    """Yield a browser. Playwright's event loop prevents `asyncio.run` until the block ends."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=_EXECUTABLE, args=_FLAGS)
        yield browser
        browser.close()
