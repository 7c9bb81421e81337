"""Drive the system's Chromium and Firefox over WebDriver. Both prefer a dark colour scheme."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

TIMEOUT_SECONDS = 30
# Both browsers contact their vendors at start-up unless these settings disable it.
CHROMIUM_ARGUMENTS = [
    "--headless",
    "--no-first-run",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--blink-settings=preferredColorScheme=0",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "layout.css.prefers-color-scheme.content-override": 0,
}
RECORD_PROBLEMS = """() => {
    window.problems = [];
    addEventListener("error", (event) => problems.push(event.message));
    addEventListener("securitypolicyviolation", (event) => problems.push(event.effectiveDirective));
}"""
# Waits three frames first, so that resize observers and scroll restoration have run.
IS_ON_SCREEN = """async (element) => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    const { left, top, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(left + Math.min(30, width / 2), top + height / 2));
}"""


def find_executable(*names):
    """Return the first of `names` on PATH, or skip the test. With explicit paths, Selenium downloads nothing."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]} on PATH")


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = find_executable("chromium", "chromium-browser", "google-chrome")
    options.enable_bidi = True
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for argument in [*CHROMIUM_ARGUMENTS, *(["--no-sandbox"] if is_root else [])]:
        options.add_argument(argument)
    return webdriver.Chrome(options, webdriver.ChromeService(find_executable("chromedriver")))


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = find_executable("firefox-esr", "firefox")
    options.enable_bidi = True
    options.add_argument("--headless")
    for name, value in FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(find_executable("geckodriver")))


class BrowserPage:
    """The one tab of a browser, addressed by CSS selectors."""

    def __init__(self, driver):
        self.driver = driver
        driver.script.pin(RECORD_PROBLEMS)

    def open_file(self, path, width=1280, height=720):
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)
        self.driver.get(path.as_uri())

    def find_element(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click_element(self, selector):
        # WebDriver's own scrolling can leave the element under the sticky header.
        self.map_elements(selector, "(element) => element.scrollIntoView({ block: 'nearest' })")
        self.find_element(selector).click()

    def press_keys(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def evaluate_script(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def map_elements(self, selector, function):
        """Return the result of the JavaScript `function` for each element that matches `selector`."""
        script = f"return Promise.all([...document.querySelectorAll(arguments[0])].map({function}))"
        return self.driver.execute_script(script, selector)

    def list_ids(self, selector):
        return self.map_elements(selector, "(element) => element.id")

    def get_text(self, selector):
        return self.map_elements(selector, "(element) => element.innerText")[0]

    def get_width(self, selector):
        return self.map_elements(selector, "(element) => element.getBoundingClientRect().width")[0]

    def is_on_screen(self, selector):
        return self.map_elements(selector, IS_ON_SCREEN)[0]

    def wait_until(self, expression):
        WebDriverWait(self.driver, TIMEOUT_SECONDS, 0.05).until(lambda _: self.evaluate_script(expression))

    def take_problems(self):
        """Return and clear the page's script errors and policy violations, which include any network request."""
        return self.evaluate_script("window.problems.splice(0)")
