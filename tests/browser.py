"""A real browser. Import `chromium` and `phone` into a test module to use them as fixtures."""

import pytest
from servers import program, unavailable

PHONE = {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def chromium():
    path = program("chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        unavailable("playwright is not installed")
    # Not for the session: playwright keeps an event loop running, which asyncio.run refuses.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def phone(chromium):
    """A page as wide as a phone's. `phone.context.new_page()` opens another tab."""
    context = chromium.new_context(viewport=PHONE)
    context.set_default_timeout(15_000)
    yield context.new_page()
    context.close()


def fits(page):
    """Whether the page needs no sideways scrolling."""
    return page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
