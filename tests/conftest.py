import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings

import auditnb
from auditnb.cli import main
from auditnb.demo import generate_demo_corpus

ROOT = Path(__file__).parent.parent

# The time of axe grows with the element count, and a report repeats a few structures hundreds of
# times. This keeps one of each set of siblings that differ only in their text and geometry.
REMOVE_REPEATED_ELEMENTS = """() => {
    const ignoredAttributes = /^(id|href|aria-label|points|d|width|height|c?[xy][12]?)$/;
    const describe = element => [
        element.tagName,
        Math.min(element.textContent.trim().length, 2),  // axe ignores one character's contrast
        ...[...element.attributes].map(({name, value}) =>
            ignoredAttributes.test(name) ? name + Boolean(value) : name + value),
    ].join();
    const deduplicate = element => {
        const signatures = new Set();
        for (const child of [...element.children]) {
            const signature = deduplicate(child);
            if (signatures.has(signature) && child.matches("tr, tbody, li, details, section")) {
                child.remove();
            }
            signatures.add(signature);
        }
        return `${describe(element)}(${[...signatures].sort()})`;
    };
    deduplicate(document.body);
}"""

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skip_is_forbidden((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skip_is_forbidden((yield))


def _fail_if_skip_is_forbidden(report):
    """With AUDITNB_NO_SKIPS, a test may skip only for a library in AUDITNB_MISSING_LIBRARIES."""
    if not report.skipped or not os.environ.get("AUDITNB_NO_SKIPS"):
        return report
    missing_libraries = os.environ.get("AUDITNB_MISSING_LIBRARIES", "").split()
    if not any(name in str(report.longrepr) for name in missing_libraries):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which AUDITNB_NO_SKIPS forbids: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("AUDITNB_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def public_data():
    directory = Path(os.environ.get("AUDITNB_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        pytest.skip("the public data is absent: set AUDITNB_TEST_DATA")
    return directory.resolve()


@pytest.fixture(scope="session")
def comments():
    """The demo corpus, with the columns "text" and "label". Do not modify it."""
    texts, labels = generate_demo_corpus()
    return pd.DataFrame({"text": texts, "label": labels})


@pytest.fixture(scope="session")
def demo_directory(tmp_path_factory):
    """The output of `auditnb demo`. Copy it before modifying it."""
    directory = tmp_path_factory.mktemp("demo")
    auditnb.run_demo(directory)
    return directory


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process, and check its exit code."""

    def run_command(*arguments, code=0, stdin=None):
        result = CliRunner().invoke(
            main, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    return run_command


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def check_page(browser):
    """Assert that a page is self-contained, accessible and fits, in each size and scheme."""
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()

    def check_page_file(path):
        for width, scheme in [(1280, "light"), (1280, "dark"), (360, "light"), (360, "dark")]:
            page = browser.new_page(viewport={"width": width, "height": 900}, color_scheme=scheme)
            events = []
            page.on("request", lambda request, events=events: events.append(request.url))
            page.on("console", lambda message, events=events: events.append(message.text))
            page.on("pageerror", lambda error, events=events: events.append(str(error)))
            page.goto(path.as_uri())
            assert events == [path.as_uri()]
            assert page.locator("script").count() == 0
            page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.evaluate(REMOVE_REPEATED_ELEMENTS)
            result = axe.run(page)
            assert result.violations_count == 0, result.generate_report()[:4000]
            page.close()

    return check_page_file
