"""Headless Chromium that can reach only the console under test."""

import os
import shutil

from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver.support.ui import WebDriverWait

CHROMIUM_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --hide-scrollbars
--disable-background-networking --disable-component-update --disable-sync
--no-proxy-server""".split()  # noqa: SIM905
IS_NEW_PAGE = "return !window.isOld && document.readyState == 'complete'"


def start_chromium():
    """Return a driver, or None if Chromium or chromedriver is not installed."""
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        return None
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    for flag in [*CHROMIUM_FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def resize_viewport(browser, width, height, scale=1):
    metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


class Tab:
    """Each method waits for its element, because pages refresh parts of themselves."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, client, path="/"):
        self.browser.get(str(client.base_url.join(path)))

    def find_element(self, selector):
        return self.wait_until(lambda: self.browser.find_element("css selector", selector))

    def get_texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((node) => node.innerText)"
        return self.browser.execute_script(script, selector)

    def wait_for_text(self, selector, text):
        return self.wait_until(lambda: any(text in actual for actual in self.get_texts(selector)))

    def click(self, selector):
        self.wait_until(lambda: self.find_element(selector).click() or True)

    def wait_until(self, condition):
        wait = WebDriverWait(self.browser, 120, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def navigate_via(self, selector, text=None):
        """Click `selector`, or type `text` into it and press Enter, and wait for the next page."""
        self.browser.execute_script("window.isOld = true")
        self.find_element(selector).send_keys(text + "\n") if text else self.click(selector)
        self.wait_until(lambda: self.browser.execute_script(IS_NEW_PAGE))
