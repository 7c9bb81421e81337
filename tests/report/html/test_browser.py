"""The page in real Chromium and Firefox."""

from functools import cache

from selenium.webdriver import Keys

from bundler.diagnose.engine import diagnose_bundle
from bundler.text import escape_control_characters
from tests.report.samples import (
    INJECTION_PAYLOADS,
    INVISIBLE_CHARACTER,
    make_finding,
    make_findings_with_text,
    make_flight_record,
    make_full_bundle,
    make_session_events,
    make_typical_bundle,
)

PHONE_VIEWPORT = {"width": 360, "height": 740}


@cache
def make_long_bundle():
    """Return 1,000 events over several days. Run 2 has 60 events, and the last error names the call of run 3."""
    events = make_session_events(250, pause_ms=1_200_000)
    for event in events[4:64]:
        event["run"] = 2
    for index in (58, 502):
        events[index]["failure"] = "failed"
    events[-1]["error"] = {"message": "No tool output found for function call call_3.", "status": 400}
    return make_typical_bundle(events)


def get_focused_index(page):
    return int(page.evaluate_script("document.activeElement.id").removeprefix("e"))


def list_element_and_attribute_names(page):
    script = "[...document.querySelectorAll('*')].flatMap(node => [node.tagName, ...node.getAttributeNames()])"
    return set(page.evaluate_script(script))


def test_escapes_injected_text(open_report):
    page = open_report(make_full_bundle(lambda: "x"), make_findings_with_text("x"), "x")
    expected_names = list_element_and_attribute_names(page)
    text = "".join(INJECTION_PAYLOADS)
    for part in ("".join(INJECTION_PAYLOADS[:3]), "".join(INJECTION_PAYLOADS[3:])):
        page = open_report(make_full_bundle(lambda part=part: part), make_findings_with_text(text), text)
        assert list_element_and_attribute_names(page) <= expected_names
        assert len(page.list_ids("script")) == 1
        assert page.list_ids("a:not([href^='#'])") == []
        assert not INVISIBLE_CHARACTER.search(page.driver.page_source)
        assert page.map_elements("h1 a", "(link) => link.textContent") == [escape_control_characters(text)]


def test_content_security_policy_blocks_injected_markup(open_report):
    page = open_report(make_typical_bundle())
    page.evaluate_script("document.body.innerHTML = '<img src=missing.png onerror=\"window.hasRun = true\">'")
    page.wait_until("problems.includes('script-src-attr')")
    assert set(page.take_problems()) <= {"img-src", "script-src-attr"}
    assert page.evaluate_script("window.hasRun") is None


def test_finding_links_to_filtered_out_evidence(open_report):
    page = open_report(make_long_bundle(), [make_finding(events=(9, 810))])
    page.click_element("#errors")
    page.click_element("h1 a")
    assert page.list_ids(".row.marked") == ["e9", "e810"]
    assert page.is_on_screen("#e810")
    page.press_keys("n")
    assert page.is_on_screen("#e9")


def test_id_in_error_marks_its_events_and_next_reaches_filtered_out_row(open_report):
    page = open_report(make_long_bundle())
    page.click_element("#errors")
    page.click_element("#e999 samp button")
    assert page.list_ids(".row.marked") == ["e9", "e10", "e999"]
    assert page.get_text("#mark-status") == "3 of 3 marked"
    assert page.is_on_screen("#next-mark")
    page.click_element("#next-mark")
    assert page.is_on_screen("#e9")
    assert not page.find_element("#errors").is_selected()


def test_id_in_finding_and_id_chip_both_mark_error_that_names_id(open_report):
    page = open_report(make_long_bundle(), [make_finding(detail="The call call_3 has no result.")])
    page.click_element("#findings button[value=call_3]")
    assert page.list_ids(".row.marked") == ["e9", "e10", "e999"]
    assert page.is_on_screen("#e9")
    page.press_keys(Keys.ESCAPE)
    assert page.list_ids(".row.marked") == []
    page.click_element("#e10 button[value=call_3]")
    assert page.list_ids(".row.marked") == ["e9", "e10", "e999"]


def test_errors_only_lists_each_row_under_its_own_run(open_report):
    page = open_report(make_long_bundle())
    page.click_element("#errors")
    selector = ".run-section:not([hidden]) :is(h3, .row:not([hidden]))"
    assert page.map_elements(selector, "(node) => node.id || node.firstChild.data.trim()") == [
        *("Run 2", "e58"),
        *("Run 126", "e502"),
        *("Run 250", "e999"),
    ]


def test_selected_row_remains_in_view_when_filter_is_cleared(open_report):
    page = open_report(make_long_bundle())
    for clear_filter in (lambda: page.click_element("#errors"), lambda: page.press_keys(Keys.ESCAPE)):
        page.click_element("#errors")
        page.click_element("#e502 .kind")
        clear_filter()
        assert page.get_text("#status") == "1,000 events"
        assert page.is_on_screen("#e502")


def test_back_returns_from_evidence_to_findings(open_report):
    page = open_report(make_long_bundle(), [make_finding(events=(810,))])
    page.click_element("h1 a")
    assert not page.is_on_screen("h1")
    page.driver.back()
    page.wait_until("!document.querySelector('.marked')")
    assert page.is_on_screen("h1")


def test_filter_controls_match_list_after_leaving_and_returning(open_report, tmp_path):
    page = open_report(make_long_bundle())
    page.click_element("#errors")
    (other_page := tmp_path / "other.html").write_text("<!doctype html><meta charset=utf-8>")
    page.open_file(other_page)
    page.driver.back()
    assert page.find_element("#errors").is_selected()
    assert page.list_ids(".row:not([hidden])") == ["e58", "e502", "e999"]


def test_finding_without_event_links_to_exit_code(open_report):
    bundle = make_typical_bundle(faults={"status": "ok", "exit_code": -9}, timeline={})
    findings = diagnose_bundle(bundle)
    assert (findings[0].rule, findings[0].events) == ("worker.killed", ())
    page = open_report(bundle, findings)
    page.click_element("h1 a")
    assert "killed by signal 9" in page.get_text(".marked")
    assert page.is_on_screen(".marked")


def test_file_finding_links_to_file(open_report):
    page = open_report(make_typical_bundle(), [make_finding(files=("[home-1]/guard.ts",))])
    page.click_element("h1 a")
    assert "[home-1]/guard.ts" in page.get_text(".marked")
    assert page.is_on_screen(".marked")


def test_context_use_is_highest_share_after_switch_to_smaller_window(open_report):
    events = make_session_events()
    events[3]["usage"] = {"input": 150_000}
    for event in (events[5], events[7]):
        event.update(model="small-1", usage={"input": 125_000})
    models = [{"id": "swift-2", "context_window": 1_000_000}, {"id": "small-1", "context_window": 128_000}]
    page = open_report(make_typical_bundle(events, providers={"providers": [{"name": "acme", "models": models}]}))
    assert page.get_text("#context-use").startswith("Highest context use 98%: 125,000 of 128,000 tokens.")


def test_phone_shows_version_signature_state_and_every_failure(open_report):
    page = open_report(make_long_bundle(), [make_finding(detail="word " * 300)], **PHONE_VIEWPORT)
    assert [page.get_text(".version"), page.get_text(".signature-state")] == ["Pi 1.12.0", "Intact, signer unknown"]
    for selector in (".version", ".signature-state"):
        assert page.is_on_screen(selector)
        assert page.map_elements(selector, "(element) => element.scrollWidth <= element.clientWidth") == [True]
    page.map_elements("#chart", "(chart) => chart.scrollIntoView()")
    for row_id in page.list_ids(".row.failed"):
        assert page.get_width(f".marker[data-evidence={row_id}]") >= 4
        assert page.is_on_screen(f".marker[data-evidence={row_id}]")


def test_content_fits_phone_width(open_report):
    text = "x" * 300
    page = open_report(make_full_bundle(lambda: text), make_findings_with_text(text), text, **PHONE_VIEWPORT)
    assert page.evaluate_script("document.documentElement.scrollWidth") <= 360


def test_arrow_key_moves_from_visible_row_after_scrolling(open_report):
    page = open_report(make_long_bundle())
    page.click_element("#e0 .kind")
    page.press_keys(Keys.PAGE_DOWN, Keys.PAGE_DOWN, Keys.DOWN)
    assert get_focused_index(page) > 6
    assert page.is_on_screen(".row:focus")
    page.press_keys(Keys.END, Keys.UP)
    assert get_focused_index(page) == 998
    assert page.is_on_screen("#e998")
    page.map_elements("#e400", "(row) => row.scrollIntoView()")
    page.press_keys(Keys.DOWN)
    assert 390 < get_focused_index(page) < 410


def test_filters_rows_by_kind_text_and_run_id(open_report):
    page = open_report(make_typical_bundle(make_session_events(12)))
    page.find_element("#kind").send_keys("assistant")
    assert page.get_text("#status") == "24 of 48 events"
    for query, expected_ids in [("CALL_2", ["e5"]), ("run-1", ["e1", "e3"]), ("Run 2", ["e5", "e7"]), ("#1", ["e1"])]:
        page.find_element("#search").clear()
        page.find_element("#search").send_keys(query)
        assert page.list_ids(".row:not([hidden])") == expected_ids


def test_zoom_widens_bars_around_marked_one_and_adds_dated_labels(open_report):
    page = open_report(make_long_bundle())
    bar, labels = "rect.turn[data-evidence=e501]", ".axis:first-of-type text:not([hidden])"
    initial_width, initial_label_count = page.get_width(bar), len(page.list_ids(labels))
    page.click_element(".marker[data-evidence=e502]")
    for _ in range(4):
        page.click_element("#zoom-in")
    assert page.is_on_screen(bar)
    assert page.get_width(bar) > 15 * initial_width
    dates = page.map_elements(labels, "(label) => label.textContent.slice(0, 6)")
    assert len(dates) > 8 * initial_label_count
    assert set(dates) == {"Dec 01", "Dec 02", "Dec 03", "Dec 04"}
    page.click_element("#zoom-reset")
    assert abs(page.get_width(bar) - initial_width) < 0.1


def test_pending_operation_bar_links_to_its_details(open_report):
    page = open_report(make_typical_bundle(recorder=make_flight_record()))
    assert "peak 900 MB" in page.get_text("#resources")
    page.click_element("rect.operation.open")
    assert "filter.ts" in page.get_text("#recorder .marked")
    assert page.is_on_screen("#recorder .marked")


def test_supports_keyboard_navigation(open_report):
    page = open_report(make_typical_bundle(), [make_finding(events=(7,))])
    page.map_elements("h1 a", "(link) => link.focus()")
    page.press_keys(Keys.ENTER, Keys.UP, Keys.TAB, Keys.TAB, Keys.ENTER)
    assert page.list_ids(".row.marked") == ["e5", "e6"]
    page.press_keys(Keys.TAB)
    assert not page.evaluate_script("document.getElementById('events').contains(document.activeElement)")


def test_theme_follows_system_and_toggle(open_report):
    page = open_report(make_typical_bundle())
    brightness = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert page.evaluate_script(brightness) < 50
    page.click_element("#theme")
    assert page.evaluate_script(brightness) > 200
