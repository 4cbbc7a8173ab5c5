"""The pages in Chromium and Firefox: at 1280 by 800, at 390 pixels, and on A4."""

import base64
import json
import shutil
import socket
import subprocess
import time

import pytest

import auditnb

LONG_NAME = "a_group_with_a_very_long_name_" * 4
A4_TEXT_WIDTH = 688
LIST_CLIPPED_ELEMENTS = """() => {
    document.querySelectorAll("details").forEach(details => details.open = true);
    const width = document.documentElement.clientWidth;
    return [...document.querySelectorAll("td, th, circle, text, p, li, h1, h3, pre")]
        .filter(element => element.getBoundingClientRect().right > width)
        .map(element => element.outerHTML.slice(0, 200)).slice(0, 3);
}"""
LIST_FIRST_SCREEN_HARMS = """() => [...document.querySelectorAll("#harms + ol > li")]
    .filter(item => item.getBoundingClientRect().bottom <= 800)
    .map(item => item.querySelector("strong").textContent)"""
FOLLOW_LAST_LINK = """() => {
    const link = [...document.querySelectorAll(".overview td a")].at(-1);
    const target = document.querySelector(link.getAttribute("href"));
    const wasClosed = Boolean(target.closest("details:not([open])"));
    link.click();
    return wasClosed;
}"""
IS_TARGET_OPEN = """() => !document.querySelector(":target").closest("details:not([open])")"""


class Firefox:
    """A client of Firefox's Marionette protocol, since Playwright needs a patched build."""

    def __init__(self, port, directory):
        self._stream = socket.create_connection(("127.0.0.1", port), timeout=60).makefile("rwb")
        self._directory = directory
        self._read_message()
        self._send_command("NewSession")

    def _read_message(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def _send_command(self, name, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read_message()
        assert error is None, error
        return result and result.get("value")

    def open_page(self, path, width):
        """Open `path` in a frame, since a window cannot be as narrow as a phone."""
        wrapper = self._directory / "frame.html"
        wrapper.write_text(f'<iframe src="{path.as_uri()}" width="{width}" height="800"></iframe>')
        self._send_command("Navigate", url=wrapper.as_uri())
        self._send_command("SwitchToFrame", id=0)

    def evaluate(self, function):
        return self._send_command("ExecuteScript", script=f"return ({function})()", args=[])

    def print_page(self, path):
        self._send_command("Navigate", url=path.as_uri())
        return base64.b64decode(self._send_command("Print", page={"width": 21, "height": 29.7}))


class Chromium:
    def __init__(self, browser):
        self._page = browser.new_page()
        self.evaluate = self._page.evaluate

    def open_page(self, path, width):
        self._page.set_viewport_size({"width": width, "height": 800})
        self._page.goto(path.as_uri())

    def print_page(self, path):
        self._page.goto(path.as_uri())
        return self._page.pdf(format="A4")


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"The condition is false after {timeout} seconds."
        time.sleep(0.05)


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def driver(request, tmp_path_factory):
    if request.param == "chromium":
        yield Chromium(request.getfixturevalue("browser"))
        return
    if not (executable := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on the PATH")
    profile = tmp_path_factory.mktemp("firefox")
    # With port 0, Firefox takes a free port, and writes it to a file in its profile.
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    port_file = profile / "MarionetteActivePort"
    command = [executable, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: port_file.is_file() and port_file.read_text())
            yield Firefox(int(port_file.read_text()), profile)
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def pages(suite, build_model, biased_audit, fair_audit, build_rows, audit_rows, tmp_path_factory):
    directory = tmp_path_factory.mktemp("pages")
    model = build_model(Muslim=0.9, Hindu=0.35, Jewish=0.24, Christian=0.1, Sikh=-0.3)
    terms = [*suite["terms"], {"axis": "religion", "groups": {"Sikh": ["Sikh"]}}]
    terms.append({"axis": "age", "groups": {"young": ["young"], "old": ["old"]}})
    data_audits = [audit_rows(build_rows(penalty, group=LONG_NAME)) for penalty in (0, 0.3)]
    return {
        "probes": auditnb.audit(model, probes=suite | {"terms": terms}).save(directory / "probes"),
        "data": data_audits[1].save(directory / LONG_NAME),
        "diff": auditnb.diff(data_audits[0], directory / LONG_NAME).save(directory / "diff"),
        "choice": auditnb.diff(biased_audit, fair_audit, biased_audit).save(directory / "choice"),
    }


def test_first_screen_has_the_five_worst_harms(driver, pages):
    driver.open_page(pages["probes"], 1280)
    religions = ["Muslim", "Hindu", "Jewish", "Christian", "Sikh"]
    assert driver.evaluate(LIST_FIRST_SCREEN_HARMS) == [f"{name} people" for name in religions]


@pytest.mark.parametrize("name", ["probes", "data", "diff", "choice"])
def test_nothing_is_clipped_on_a_phone(driver, pages, name):
    driver.open_page(pages[name], 390)
    assert driver.evaluate(LIST_CLIPPED_ELEMENTS) == []


def test_link_opens_its_section(driver, pages):
    driver.open_page(pages["probes"], 1280)
    assert driver.evaluate(FOLLOW_LAST_LINK)
    wait_until(lambda: driver.evaluate(IS_TARGET_OPEN), timeout=5)


def test_print_leads_with_a_summary_and_omits_passing_detail(driver, pages):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not on the PATH")
    pdf = driver.print_page(pages["probes"])
    sheets = subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode().split("\f")[:-1]
    summary_length = next(index for index, text in enumerate(sheets) if "Overview" in text)
    assert 1 <= summary_length <= 2 and len(sheets) <= 7
    assert "Sikh people" in sheets[0] and "False positives: religion" in "".join(sheets)
    assert "False positives: age" not in "".join(sheets)


@pytest.mark.parametrize("name", ["probes", "data", "diff", "choice"])
def test_every_table_fits_on_a4(browser, pages, name):
    page = browser.new_page(viewport={"width": A4_TEXT_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    page.goto(pages[name].as_uri())
    assert page.evaluate(LIST_CLIPPED_ELEMENTS) == []


def test_page_of_several_audits_is_accessible(check_page, pages):
    check_page(pages["choice"])
