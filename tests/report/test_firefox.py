"""Playwright drives only its own build of Firefox, so the released one is driven by Marionette."""

import base64
import os
import re
import shutil
import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from pages import AWKWARD


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("no Firefox on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    prefs = {"network.dns.disabled": True}  # or Firefox would call its maker's services
    browser = Marionette(
        bin=os.path.realpath(program),
        port=port,
        headless=True,
        prefs=prefs,
        gecko_log=str(tmp_path / "log"),
    )
    browser.start_session()
    browser.timeout.implicit = 15
    yield browser
    browser.cleanup()
    browser.instance.profile.cleanup()


def test_search_back_keyboard_touch_and_print(firefox, small):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def listed():
        return firefox.find_elements(By.CSS_SELECTOR, "#sites tbody a")

    def until(condition):
        assert Wait(firefox, timeout=15).until(lambda _: condition())

    firefox.navigate((small / "report.html").as_uri())
    find("#sites input").send_keys("<")
    until(lambda: len(listed()) == 2)
    next(link for link in listed() if link.text == AWKWARD[0]).click()
    find("article .plot svg")
    firefox.execute_script("arguments[0].focus()", [find("article .plot")])
    firefox.actions.sequence("key", "keys").send_keys(Keys.ARROW_RIGHT).perform()
    first = find("article .readout").text
    assert re.search(r"\d\d:\d\d.*Meter\s+-?[\d.]+\sMW", first, re.S)

    finger = firefox.actions.sequence("pointer", "finger", {"pointerType": "touch"})
    finger.pointer_move(0, 0, origin=find("article .plot svg")).click().perform()
    until(lambda: find("article .readout").text not in ("", first))

    pdf = firefox._send_message("WebDriver:Print", {"page": {"width": 21, "height": 29.7}})
    assert base64.b64decode(pdf["value"]).startswith(b"%PDF")

    firefox.go_back()
    until(lambda: find("#sites input").get_property("value") == "<" and len(listed()) == 2)
