"""Headless Chromium, started once."""

import os
import shutil

import pytest

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, *, phone=False, width=390):
        self.scheme("light")
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": phone})
        screen = {"width": width, "height": 800} if phone else {"width": 1280, "height": 800}
        metrics = screen | {"deviceScaleFactor": 0, "mobile": phone}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.get(path.as_uri())
        return self

    def scheme(self, name):
        features = [{"name": "prefers-color-scheme", "value": name}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def value(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def wait(self, expression):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 60, 0.05).until(lambda _: self.value(expression))

    def click_to_scroll(self, selector):
        """Again if need be, since a starved browser can lose a click."""
        from selenium.webdriver import ActionChains
        from selenium.webdriver.support.wait import WebDriverWait

        def click(driver):
            # The pause keeps Plotly from taking two clicks for a double one.
            actions = ActionChains(driver, duration=0).pause(0.4)
            actions.click(self.find(selector)).perform()
            return self.value("scrollY")

        self.value("scrollTo(0, 0)")
        WebDriverWait(self.driver, 60).until(click)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression="it.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(it => {expression})"
        return self.driver.execute_script(script, selector)

    def in_view(self, selector):
        """Whether each match lies within the first screen."""
        inside = "r.left >= 0 && r.right <= visualViewport.width && r.bottom <= innerHeight"
        found = self.each(selector, f"[it.getBoundingClientRect()].every(r => {inside})")
        assert found, selector
        return found

    def traces(self, plot=0):
        """What Plotly was given for a plot that it has drawn, by name."""
        element = f"document.querySelectorAll('.plot')[{plot}]"
        self.wait(f"{element}.querySelector('.legend')")
        return {each.get("name"): each for each in reversed(self.value(f"{element}.data"))}

    def complaints(self):
        return [entry["message"] for entry in self.driver.get_log("browser")]


@pytest.fixture(scope="session")
def _driver(tmp_path_factory):
    pytest.importorskip("plotly")
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and chromedriver):
        pytest.skip("not installed: chromium, chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in (*FLAGS, *as_root, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(chromedriver)) as driver:
        yield driver


@pytest.fixture
def browser(_driver):
    """A script error or a refused request fails the test."""
    browser = Browser(_driver)
    browser.complaints()
    yield browser
    assert browser.complaints() == []
