import csv
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

import auditnb
from auditnb.reporting.audit.messages import format_gap
from auditnb.reporting.audit.page import mark_differences, render_audit_page

MARKUP_TEXT = "=1+1 <script>alert(1)</script> {{ 7*7 }} [red] \x1b[31m *b* [a](b) @team"


@pytest.fixture(scope="module")
def report_path(comments, tmp_path_factory):
    """The saved HTML page of an audit with every kind of source, and a policy."""
    waiver = {"group": "gay", "reason": "Relabelling", "expires": "2099-01-01"}
    audit = auditnb.audit(
        auditnb.NaiveBayes().fit(comments.text, comments.label),
        comments,
        train_data=comments,
        policy={"waiver": [waiver], "ceiling": [{"metric": "fpr", "value": 0.5}]},
    )
    return audit.save(tmp_path_factory.mktemp("full"))


def test_page_is_self_contained_and_accessible(check_page, report_path, tmp_path):
    # One axis per source kind covers every partial, and axe is slow on thousands of cells.
    record = auditnb.report(report_path.parent).record
    axes = [axis for axis in record.axes if axis.name in ("sexual orientation", "race")]
    assert {axis.source for axis in axes} == {"names", "identity", "swaps", "data"}
    (tmp_path / "report.html").write_text(render_audit_page(replace(record, axes=axes)))
    check_page(tmp_path / "report.html")


def test_page_has_ordered_sections_and_valid_links(report_path):
    page = report_path.read_text()
    headings = re.findall(r"<h2[^>]*>(.*?)</h2>", page)
    assert [heading for heading in headings if heading != "Not settled"] == [
        "Harms, worst first",
        "What to do",
        "The policy",
        "What limits this audit",
        "Overview",
        "Each axis, worst first",
        "Thresholds",
        "Model quality",
        "Method and limits",
        "Reproduction",
    ]
    anchors = re.findall(r' id="(.*?)"', page)
    assert len(anchors) == len(set(anchors))
    assert set(re.findall(r'href="#(.*?)"', page)) <= set(anchors)
    assert str(report_path.parent) not in page and len(page) < 2_000_000


def test_chart_bounds_agree_with_the_verdict(report_path):
    rows = re.findall(
        r'<tr class="(\w+)[^"]*">\n[^\n]*?"band" x="(.*?)%"[^\n]*?"limit" x1="(.*?)%"'
        r'[^\n]*?"range" x1="(.*?)%" x2="(.*?)%"',
        report_path.read_text(),
    )
    assert {row[0] for row in rows} == {"fail", "pass", "inconclusive"}
    for verdict, *offsets in rows:
        start, limit, low, high = map(float, offsets)
        assert verdict != "fail" or low >= limit or high <= start
        assert verdict != "pass" or start <= low <= high <= limit


def test_report_renders_the_same_page_from_the_json_alone(report_path, cli, tmp_path):
    (tmp_path / "audit.json").write_bytes(report_path.with_name("audit.json").read_bytes())
    cli("report", tmp_path / "audit.json")
    assert (tmp_path / "report.html").read_text() == report_path.read_text()


def test_user_text_is_escaped_in_every_format(cli, tmp_path, browser):
    rng = np.random.default_rng(0)
    group = rng.choice([MARKUP_TEXT, "other"], 400)
    score = np.where(group == MARKUP_TEXT, 0.9, rng.random(400) / 3)
    rows = pd.DataFrame({"text": MARKUP_TEXT, "a|b": group, "score": score})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    result = cli(
        *("audit", "--data", tmp_path / "rows.csv", "--score-col", "score", "--group-col", "a|b"),
        *("-o", tmp_path, "--junit", tmp_path / "j.xml", "--markdown", tmp_path / "s.md"),
    )
    escaped_text = MARKUP_TEXT.replace("\x1b", "\\x1b")
    assert escaped_text in result.stdout and "\x1b" not in result.output

    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert escaped_text in page.inner_text(".lead") and page.locator("script").count() == 0
    assert escaped_text in page.text_content(".quoted")

    assert escaped_text in ElementTree.parse(tmp_path / "j.xml").find(".//failure").get("message")

    markdown = MarkdownIt("commonmark").enable("table")
    page.set_content(markdown.render((tmp_path / "s.md").read_text()))
    assert page.inner_text("ol strong").replace("\u200b", "") == f"The group “{escaped_text}”:"
    assert page.locator("script, a, em").count() == 0 and "@team" not in page.content()

    with (tmp_path / "cases.csv").open(newline="") as file:
        assert {row["text"] for row in csv.DictReader(file)} == {"'" + MARKUP_TEXT}
    assert json.loads((tmp_path / "audit.json").read_text())["findings"][0]["group"] == MARKUP_TEXT


def test_repr_html_embeds_the_page_in_an_iframe(report_path):
    cell = auditnb.report(report_path.parent)._repr_html_()
    assert cell.startswith('<iframe title="Bias audit" srcdoc="&lt;!doctype')


def test_swapped_words_are_marked():
    segments = mark_differences("My African American friend's dog", "My White friend's dog")
    assert segments == [("My ", False), ("African American", True), (" friend's dog", False)]


def test_formatted_bound_is_distinguishable_from_the_tolerance():
    assert format_gap(0.02004, "score_shift", tolerance=0.02) == "+0.02004"
    assert format_gap(0.0503, "fpr", tolerance=0.05) == "+5.03"


def test_examples_show_the_words_that_raised_their_scores(report_path, comments):
    page = report_path.read_text()
    assert re.search(r"Raised most by <q>(?i:gay|black|muslim|autistic)", page)
    texts = ["gay", "thanks"] * 100
    rows = pd.DataFrame({"text": texts, "topic": ["a", "b"] * 100})
    model = auditnb.NaiveBayes().fit(comments.text, comments.label)
    page = auditnb.audit(model, rows, group_col="topic", probes=[], swaps=False).html()
    assert re.search(r'<mark title="Contribution: \+[\d.]+">gay</mark>', page)
