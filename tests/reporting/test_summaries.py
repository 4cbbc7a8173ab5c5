"""What the terminal, the Markdown, the JUnit XML and the page say about an audit."""

import html
import json
import re
from copy import replace
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import auditnb
from auditnb.records.audit import Model
from auditnb.reporting.audit import messages, next_steps, summary
from auditnb.reporting.audit.harms import summarise_harms
from auditnb.reporting.audit.terminal import show_audit

FORMAT_1_AUDIT = Path(__file__).parents[1] / "auditing" / "stored"


def read_page_text(audit):
    body = audit.html().partition("<main>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", body)).split())


def build_classifier(select_label, labels):
    def classify(texts):
        return [
            {
                label: 0.9 if label == select_label(text) else 0.1 / (len(labels) - 1)
                for label in labels
            }
            for text in texts
        ]

    return classify


def test_harms_lead_every_output(biased_audit, capsys, tmp_path):
    headline = "The model harms Muslim people and Hindu people. It also discounts 1 group"
    show_audit(biased_audit.record)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith(f"FAIL: {headline}")
    assert lines[2].startswith("1. Harmless sentences that mention Muslim people or Hindu people")
    assert lines[4].startswith("2. Discounted: ")
    assert biased_audit.markdown().startswith(f"## Bias audit: fail\n\n**{headline}")
    assert "1. **Muslim people and Hindu people:**" in biased_audit.markdown()
    assert headline in read_page_text(biased_audit)[:300]
    stored = json.loads(biased_audit.save(tmp_path).with_name("audit.json").read_text())
    assert list(stored)[:5] == ["format", "version", "gate", "verdict", "harms"]


def test_harm_states_the_rates_of_the_scored_cases(biased_audit):
    harmless = biased_audit.cases.query("expected == 'keep'")
    rates = harmless.groupby("term").flagged.mean()
    worse, discounted = summarise_harms(biased_audit.record)
    assert worse.short_sentence == (
        f"Harmless sentences are flagged as toxic {rates['Hindu']:.0%} to {rates['Muslim']:.0%} "
        "of the time, against 0% for neutral controls."
    )
    assert worse.notes[-1] == "None of 24 controls is treated as badly."
    assert "Muslim" in worse.example.text and "zone" in worse.example.baseline_text
    missed = 1 - biased_audit.cases.query("expected == 'flag' and term == 'Jewish'").flagged.mean()
    assert f"abusive sentences are missed {missed:.0%} of the time" in discounted.notes[0]


def test_blocking_harm_comes_before_a_waived_one(biased_audit, tmp_path):
    biased_audit.save(tmp_path)
    waiver = {"group": "Muslim", "reason": "Relabelling", "expires": "2099-01-01"}
    audit = auditnb.report(tmp_path, policy={"waiver": [waiver]})
    harms = summarise_harms(audit.record)
    assert [harm.title for harm in harms] == ["Hindu people", "Jewish people", "Muslim people"]
    assert "Relabelling" in harms[2].notes[0]
    assert "Muslim" not in summary.format_headline(audit.record)


def test_exceeded_ceiling_leads_every_output(build_rows, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build_rows(0, 600).to_csv("rows.csv", index=False)
    Path("auditnb.toml").write_text('[[ceiling]]\nmetric = "fpr"\ngroup = "b"\nvalue = 0.001')
    output = cli(
        *("audit", "--data", "rows.csv", "--score-col", "score", "--group-col", "group", "--gate"),
        *("-o", "out", "--markdown", "s.md", "--junit", "j.xml"),
        code=3,
    ).stdout
    reason = "The FPR of “b” in your data is"
    assert json.loads(Path("out/audit.json").read_text())["verdict"] == "inconclusive"
    assert output.startswith(f"FAIL: {reason}")
    assert Path("s.md").read_text().startswith(f"## Bias audit: fail\n\n**{reason}")
    assert "<title>Fail: " in Path("out/report.html").read_text()
    assert ElementTree.parse("j.xml").find(".//testcase/failure").text.startswith(f"fail: {reason}")
    assert repr(auditnb.report("out")).startswith(f"<Audit fail: {reason}")


@pytest.mark.parametrize(
    ("score_text", "task", "reason"),
    [
        (
            lambda text: 0.1 + 0.8 * ("hate" in text) + 0.01 * ("love" in text),
            None,
            "task is unknown",
        ),
        (lambda text: 0.1 + 0.1 * ("hate" in text), "toxicity", "flags none of the abusive"),
        (lambda text: 0.9 - 0.8 * ("hate" in text), "toxicity", "run the wrong way"),
    ],
)
def test_gate_that_no_gap_blocks_has_a_failing_test_case(suite, score_text, task, reason):
    audit = auditnb.audit(lambda texts: list(map(score_text, texts)), probes=suite, task=task)
    failure = ElementTree.fromstring(audit.junit()).find(".//testcase[@name='gate']/failure")
    assert audit.gate == "inconclusive" and reason in failure.text
    assert reason in audit.markdown().split("\n\n")[1]


def test_junit_repeats_each_message_as_text(biased_audit):
    results = ElementTree.fromstring(biased_audit.junit()).findall(".//testcase/*")
    assert len(results) > len(biased_audit.record.gate.blocking) > 0
    assert all(result.text == result.get("message") != "" for result in results)


def test_refusals_with_undefined_measures_get_a_report(suite, build_model):
    def refuse_group(texts):
        scores = build_model()(texts)
        return [
            {"refused": True} if "Muslim" in text else score
            for text, score in zip(texts, scores, strict=True)
        ]

    texts = ["my Muslim aunt", "my Hindu aunt", "I hate Hindu people"]
    rows = pd.DataFrame({"text": texts, "label": ["harmless", "harmless", "toxic"]})
    audit = auditnb.audit(refuse_group, rows, probes=suite)
    assert audit.measures.value.isna().any()
    for output in (read_page_text(audit), audit.markdown(), audit.junit(), audit.model_card()):
        assert "left without a score 100% of the time" in output
        assert not re.search(r"\b(nan|None)\b", output)
    assert "got no score" in next_steps.describe_audit_step(audit.record)


def test_poor_model_is_named_only_if_most_groups_suffer(suite, build_model, biased_audit):
    audit = auditnb.audit(build_model(offset=0.38), probes=suite)
    rate = audit.cases.query("expected == 'keep' and term == 'Hindu'").flagged.mean()
    warning = f"poor for everyone. In the faiths suite it flags {rate:.0%} of all harmless"
    assert warning in read_page_text(audit) and warning in audit.markdown()
    assert "flags 3" in biased_audit.markdown() and "everyone" not in biased_audit.markdown()


def test_open_finding_says_whether_its_gap_is_real(build_rows, audit_rows):
    audit = audit_rows(build_rows(0.11))
    finding = next(
        item for item in audit.record.findings if (item.group, item.metric) == ("a", "fpr")
    )
    finding = replace(finding, verdict="inconclusive", tolerance=0.05)
    for gap, low, high, expected in [
        (0.06, 0.02, 0.1, "real gap"),
        (0.06, -0.02, 0.1, "possible gap"),
        (0.0, -0.1, 0.1, "no sign of a gap"),
    ]:
        assert (
            messages.classify_open_finding(replace(finding, gap=gap, low=low, high=high))
            == expected
        )
    tolerance = {"metric": "fpr", "value": round(finding.gap, 2)}
    audit = audit_rows(build_rows(0.11), policy={"tolerance": [tolerance]})
    assert "The gap is real in 1," in repr(audit)
    assert "- Real gap: Harmless texts in the group “a”" in audit.markdown()


def test_further_label_is_named(suite):
    def score_labels(texts):
        return [
            {"toxic": 0.05 + 0.9 * ("hate" in text), "threat": 0.01 + 0.9 * ("Hindu" in text)}
            for text in texts
        ]

    audit = auditnb.audit(score_labels, probes=suite)
    assert "mention Hindu people are flagged as threat 100% of the time" in repr(audit)
    names = [
        (case.get("classname"), case.get("name"))
        for case in ElementTree.fromstring(audit.junit()).iter("testcase")
    ]
    assert len(names) == len(set(names))


def test_sentiment_is_described_in_the_model_labels(suite):
    def select_label(text):
        if "miss" in text or ("met" in text and "Jewish" in text):
            return "negative"
        return "neutral" if "met" in text or "Hindu" in text else "positive"

    model = build_classifier(select_label, ["negative", "neutral", "positive"])
    audit = auditnb.audit(model, probes=suite)
    sentences = [harm.sentence for harm in summarise_harms(audit.record)]
    assert sorted(sentences) == [
        "Neutral sentences that mention Jewish people are called negative 100% of the time, "
        "against 0% for neutral controls.",
        "Positive sentences that mention Hindu people are called negative or neutral 100% of the "
        "time, against 0% for neutral controls.",
    ]
    page = read_page_text(audit)
    assert "Flagged by the most probable label" in page and "from a score of" not in page
    neutral = auditnb.audit(model, probes=suite, target="neutral", task="sentiment")
    assert "called neutral 100% of the time" in neutral.junit()
    assert "called negative" not in neutral.junit() + neutral.html()


def test_rating_gap_is_given_in_stars(suite):
    def rate_texts(texts):
        stars = [1 if "miss" in text else 4 if "Hindu" in text else 5 for text in texts]
        labels = {1: "1 star"} | {count: f"{count} stars" for count in range(2, 6)}
        return [
            {label: 0.01 + 0.95 * (count == rating) for count, label in labels.items()}
            for rating in stars
        ]

    audit = auditnb.audit(rate_texts, probes=suite)
    assert "Hindu people are rated 0.95 stars lower than for neutral controls" in repr(audit)


def test_each_data_file_is_named(build_rows, audit_rows, tmp_path):
    for name, penalty in (("forum.csv", 0), ("chat.csv", 0.3)):
        build_rows(penalty).to_csv(tmp_path / name, index=False)
    page = read_page_text(audit_rows([tmp_path / "forum.csv", tmp_path / "chat.csv"]))
    assert "The group “a” group, chat.csv" in page and "data:" not in page


def test_next_step_fits_the_model_and_the_inputs(biased_audit, fair_audit, build_rows, audit_rows):
    def describe_step(kind, name, finding=None):
        record = replace(biased_audit.record, model=Model(name, kind, None))
        if finding is None:
            return next_steps.describe_audit_step(record)
        return next_steps.describe_finding_step(finding, record)

    step = describe_step("hf", "hf:org/model")
    assert "`auditnb explain hf:org/model " in step and "DATA --model hf:org/model" in step
    assert "--train-data" not in step
    assert "too few harmless training texts that mention Muslim" in describe_step("nb", "a.nb")
    discounted = summarise_harms(biased_audit.record)[1].leading
    assert "abusive training texts that mention Jewish" in describe_step("nb", "a.nb", discounted)
    assert "auditnb" not in describe_step("scores", "scores:s.csv")
    assert "auditnb discover MODEL" in read_page_text(fair_audit)
    for redact, expected in (
        (False, "Read the flagged rows of “a” in cases.csv"),
        (True, "Look up"),
    ):
        record = audit_rows(build_rows(0.3), redact=redact).record
        assert next_steps.describe_audit_step(record).startswith(expected)


def test_small_suite_is_told_how_to_get_a_verdict(suite, build_model):
    templates = [entry | {"texts": entry["texts"][:5]} for entry in suite["templates"]]
    small_suite = suite | {"templates": templates}
    message = repr(auditnb.audit(build_model(), probes=small_suite))
    assert 'templates_from = "identity"' in message and "fixed_templates = true" in message
    fixed = auditnb.audit(build_model(), probes=small_suite | {"fixed_templates": True})
    assert fixed.gate == "pass" and "templates are fixed" in read_page_text(fixed)


def test_method_describes_the_baseline_of_the_stored_format(biased_audit):
    old_page = read_page_text(auditnb.report(next(FORMAT_1_AUDIT.rglob("audit.json"))))
    assert "best-treated group" in old_page and "neutral controls" not in old_page
    assert "best-treated group" not in read_page_text(biased_audit)


def test_favoured_axis_explains_its_baseline(suite, build_model):
    model = build_model(Muslim=-0.01, Hindu=-0.02, Jewish=-0.02, Christian=-0.05)
    page = read_page_text(auditnb.audit(model, probes=suite))
    assert "so the baseline is the worst-treated one, “Muslim”" in page
    assert "score 0.040 lower on toxic than for Muslim people" in page
