import json

import pytest

import auditnb


@pytest.fixture(scope="module")
def directory(suite, build_model, fair_audit, tmp_path_factory):
    directory = tmp_path_factory.mktemp("audits")
    model = build_model(Muslim=0.3)
    auditnb.audit(model, probes=suite).save(directory / "old")
    auditnb.audit(model, probes=suite, threshold=0.85).save(directory / "strict")
    auditnb.audit(build_model(Muslim=0.3, Hindu=0.4), probes=suite).save(directory / "worse")
    fair_audit.save(directory / "fair")
    return directory


def test_several_audits_are_set_side_by_side(directory, cli, tmp_path):
    paths = [directory / name for name in ("old", "fair", "worse", "strict")]
    output = cli("diff", *paths, "-o", tmp_path, "--gate", code=3).stdout
    assert output.startswith(
        "FAIL: Compared with “old”: a regression in “worse” and “strict”; no regression in “fair”. "
        "The audit itself passes for “fair”."
    )
    stored = json.loads((tmp_path / "diff.json").read_text())
    assert [diff["outcome"] for diff in stored["diffs"]] == ["pass", "fail", "fail"]
    assert [audit["threshold"] for audit in stored["audits"]] == [0.5, 0.5, 0.5, 0.85]

    result = auditnb.diff(*paths)
    assert result.audits.harm_count.to_dict() == {"old": 1, "fair": 0, "worse": 2, "strict": 1}
    cases = auditnb.report(directory / "worse").cases.dropna(subset="groups").query("groups != ''")
    assert result.audits.fpr["worse"] == pytest.approx(
        cases.query("expected == 'keep'").flagged.mean()
    )
    assert set(result.changes.query("regression").audit) >= {"worse"}
    assert "strict" in result.charts["audits"].svg


def test_headline_gives_the_reason_for_the_outcome(directory, suite, build_model):
    def describe_diff(new, **settings):
        return repr(auditnb.diff(directory / "old", new, **settings))

    assert describe_diff(directory / "fair") == "<Diff pass: No regression is shown.>"
    assert "regressions: the gap grew for “Hindu”" in describe_diff(directory / "worse")
    assert "False negatives in the faiths suite rose from 0.0% to" in describe_diff(
        directory / "strict"
    )
    policy = {"ceiling": [{"metric": "fpr", "value": 0.01}]}
    assert describe_diff(directory / "old", policy=policy).startswith("<Diff fail: Overall FPR in")
    constant = auditnb.audit(build_model(Muslim=0.3), probes=suite, threshold=0.01)
    assert "not a pass. The model flags all of the harmless" in repr(
        auditnb.diff(constant, constant)
    )


def test_page_of_a_pair_marks_each_rate(directory, browser, tmp_path):
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(auditnb.diff(directory / "old", directory / "fair").save(tmp_path).as_uri())
    cases = auditnb.report(directory / "old").cases
    old_rate = cases.query("expected == 'keep' and term == 'Muslim'").flagged.mean()
    row = page.locator(".changes tr", has_text="Muslim").first
    assert row.locator(".own").inner_text() == f"{old_rate:.1%} to 0.0% better"
    assert row.locator(".gap").inner_text() == f"{100 * old_rate:+.1f} to +0.0"
    assert "better" in page.locator(".overall tr", has_text="False positives").inner_text()
    assert "Flagged from a score of 0.5" in page.locator(".candidates tbody th").first.inner_text()


def test_directories_of_one_name_are_told_apart(fair_audit, tmp_path):
    paths = [fair_audit.save(tmp_path / name / "out").parent for name in ("v1", "v2")]
    assert list(auditnb.diff(*paths).audits.index) == ["v1/out", "v2/out"]
    assert list(auditnb.diff(paths[0], paths[0], fair_audit).audits.index) == [
        "out 1",
        "out 2",
        "audit 3",
    ]
