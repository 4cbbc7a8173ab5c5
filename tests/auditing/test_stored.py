import json
import random
from pathlib import Path

import jsonschema
import pytest

import auditnb
from auditnb import AuditnbError
from auditnb.api.outputs import encode_json
from auditnb.auditing.storage.audit_json import build_audit_schema, read_audit

STORED = Path(__file__).parent / "stored" / "audit-1"

ODD_VALUES = [None, True, -1, 0, 7, 10**30, 1e308, 1e-320, "", "x", "fail", "all", [], [0], {}]


def assert_contains(actual, expected):
    """Assert that every key and item of `expected` has the same value in `actual`."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_contains(*pair)
    else:
        assert actual == expected


def test_a_format_1_audit_opens_whole_with_its_verdicts():
    stored = json.loads((STORED / "audit.json").read_text())
    assert_contains(json.loads(encode_json(read_audit(STORED / "audit.json"))), stored)
    audit = auditnb.report(STORED)
    assert list(audit.findings.verdict) == [finding["verdict"] for finding in stored["findings"]]
    assert (audit.verdict, audit.gate) == (stored["verdict"], stored["gate"]["outcome"])
    assert set(audit.harms.direction) == {"worse"} and len(audit.cases) == 96
    assert "Did they work?" in audit.html()
    assert set(auditnb.diff(STORED, STORED).changes.direction) <= {"unclear", "untested"}


def test_audits_fit_the_published_schema(scored_rows):
    fresh = auditnb.audit(data=scored_rows(), group_col="group", score_col="score")
    for content in (encode_json(fresh.record), (STORED / "audit.json").read_bytes()):
        jsonschema.validate(json.loads(content), build_audit_schema())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format": "auditnb-audit", "version": 3}', "newer auditnb"),
        ('{"format": "auditnb-audit", "version": 1}', "damaged"),
        ('{"verdict": "pass"}', "not an audit.json"),
        ('{"a":' * 100_000, "damaged"),
    ],
    ids=["newer", "empty", "foreign", "nested"],
)
def test_an_unusable_file_is_a_clear_error(tmp_path, cli, content, message):
    (tmp_path / "audit.json").write_text(content)
    assert message in cli("report", tmp_path, code=1).stderr


def test_damage_gives_a_clear_error_or_a_report(tmp_path):
    rng, outcomes = random.Random(0), []
    for _ in range(600):
        damaged = parent = json.loads((STORED / "audit.json").read_text())
        while True:
            key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
            if not (isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.9):
                break
            parent = parent[key]
        if rng.random() < 0.15:
            del parent[key]
        else:
            parent[key] = rng.choice(ODD_VALUES)
        (tmp_path / "audit.json").write_text(json.dumps(damaged))
        try:
            audit = auditnb.report(tmp_path)
            outcomes.append(all((audit.html(), audit.markdown(), audit.junit())))
        except AuditnbError:
            outcomes.append(False)
    assert 50 < sum(outcomes) < 550
