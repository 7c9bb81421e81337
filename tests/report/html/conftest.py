"""Fixtures that open a report in each browser."""

from itertools import count

import pytest

from bundler.report.html.page import render_page
from tests.report.html.browsers import BrowserPage, start_chromium, start_firefox
from tests.report.samples import make_received


@pytest.fixture(scope="module", params=[start_chromium, start_firefox], ids=["chromium", "firefox"])
def browser_page(request):
    with request.param() as driver:
        yield BrowserPage(driver)


@pytest.fixture
def open_report(browser_page, tmp_path):
    """A function that renders a bundle and opens it. A script error or a policy violation fails the test."""
    file_numbers = count()

    def open_page(bundle, findings=(), principal=None, **viewport):
        path = tmp_path / f"report-{next(file_numbers)}.html"
        path.write_text(render_page(make_received(bundle, principal), findings), "utf-8")
        browser_page.open_file(path, **viewport)
        assert browser_page.take_problems() == []
        return browser_page

    yield open_page
    assert browser_page.take_problems() == []
