import json
import random
from datetime import date, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest

import auditnb
from auditnb.auditing.policy import load_policy
from auditnb.errors import InputError

SETTINGS = 'data = "rows.csv"\nscore_col = "score"\ngroup_col = "group"\n'


@pytest.fixture
def project(scored_rows, tmp_path, monkeypatch):
    """A directory whose data has an FPR gap of about 20 points for the group "a"."""
    monkeypatch.chdir(tmp_path)
    scored_rows(0.18, rows=12_000).to_csv("rows.csv", index=False)
    return tmp_path


def format_waiver(days):
    expires = date.today() + timedelta(days)
    return f'[[waiver]]\ngroup = "a"\nreason = "Relabelling is under way"\nexpires = {expires}\n'


def format_tolerance(value, keys='metric = "fpr"'):
    return f"[[tolerance]]\n{keys}\nvalue = {value}\n"


@pytest.mark.parametrize(
    ("rules", "verdict", "code", "shown"),
    [
        ("", "fail", 3, "FAIL"),
        (format_tolerance(0.3), "pass", 0, "Gate: PASS"),
        (format_tolerance(0.2), "inconclusive", 4, "Gate: INCONCLUSIVE"),
        (
            "inconclusive_blocks = false\n" + format_tolerance(0.2),
            "inconclusive",
            0,
            "lets inconclusive",
        ),
        (format_waiver(0), "fail", 0, "Relabelling is under way"),
        (format_waiver(-1), "fail", 3, "expired on"),
        ('[[ignore]]\ngroup = "A"', "fail", 0, "does not count 2 findings"),
        ('[[count]]\nmetric = "fnr"', "fail", 0, "does not count 3 findings"),
        ('[[count]]\nmetric = "score_shift"', "fail", 4, "does not count 6 findings"),
        (format_tolerance(0.3, 'group = "a"') + format_tolerance(0.1), "pass", 0, "Gate: PASS"),
        (
            format_tolerance(0.3) + '[[ceiling]]\nmetric = "fpr"\nvalue = 0.05',
            "pass",
            3,
            "ceiling of 5%",
        ),
        (
            format_tolerance(0.3) + '[[ceiling]]\nmetric = "fpr"\nvalue = 0.2',
            "pass",
            0,
            "ceiling of 20%",
        ),
    ],
)
def test_a_policy_decides_the_exit_code(project, cli, rules, verdict, code, shown):
    Path("auditnb.toml").write_text(SETTINGS)
    cli("audit", "-o", "plain")
    Path("auditnb.toml").write_text(SETTINGS + rules)
    assert shown in cli("audit", "-o", "out", "--gate", "--junit", "j.xml", code=code).stdout
    assert json.loads(Path("out/audit.json").read_text())["verdict"] == verdict
    assert bool(ElementTree.parse("j.xml").findall(".//failure")) == bool(code)

    # The same decision comes from the stored audit, with the data gone.
    Path("rows.csv").unlink()
    before = Path("plain/audit.json").read_bytes()
    assert shown in cli("report", "plain/audit.json", "--gate", code=code).stdout
    assert Path("plain/audit.json").read_bytes() == before
    if "waiver" in rules:
        assert shown in Path("plain/report.html").read_text()
    cli("report", "plain")


def test_a_policy_in_pyproject_gives_way_to_options(project, cli):
    Path("pyproject.toml").write_text(f"[tool.auditnb]\n{SETTINGS}threshold = 0.6\nseed = 3\n")
    stored = json.loads(cli("audit", "-o", "out", "--threshold", "0.5", "--json").stdout)
    assert (stored["threshold"], stored["reproduction"]["seed"]) == (0.5, 3)
    assert json.loads(cli("audit", "-o", "out", "--json").stdout)["threshold"] == 0.6


def test_one_assertion_makes_a_test(project):
    Path("auditnb.toml").write_text(SETTINGS)
    with pytest.raises(AssertionError, match="in the group “a” are flagged as toxic"):
        auditnb.audit(policy="auditnb.toml").assert_passes()
    Path("auditnb.toml").write_text(SETTINGS + format_waiver(30))
    auditnb.audit(policy="auditnb.toml").assert_passes()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("treshold = 0.4", 'no key "treshold". Did you mean "threshold"'),
        (
            format_tolerance(0.1) + format_tolerance(0.1, 'gruop = "a"'),
            '[[tolerance]] 2 has no key "gruop". Did you mean "group"',
        ),
        (format_tolerance(0.1, 'metric = "fpt"'), 'Did you mean "fpr"'),
        (format_tolerance(0.1, 'axis = "gruop"'), 'no axis "gruop". Did you mean "group"'),
        (format_tolerance(0.1, 'group = "aa"'), 'no group "aa". Did you mean "a"'),
        (format_tolerance(0.1, 'source = "date"'), 'no source "date". Did you mean "data"'),
        (format_tolerance(5), "value"),
        ('task = "toxcity"', 'Did you mean "toxicity"'),
        ('[[waiver]]\ngroup = "a"\nreason = "x"', "expires"),
        ("[tolerance]\nfpr = 0.1", "double brackets"),
        ("version = 2", "newer auditnb"),
        ("threshold = \n", "line 4"),
    ],
)
def test_a_faulty_policy_is_refused(project, cli, rules, message):
    Path("auditnb.toml").write_text(SETTINGS + rules)
    assert message in cli("audit", "-o", "out", code=1).stderr
    assert not Path("out").exists()


def test_the_stored_policy_opens():
    policy = load_policy(Path(__file__).with_name("stored") / "policy-1.toml")
    assert (policy.target, policy.waiver[0].expires) == (["0", "1"], date(2027, 6, 30))
    assert [rule.value for rule in (*policy.tolerance, *policy.ceiling)] == [0.03, 0.1]


def test_a_damaged_policy_only_gives_a_clear_error(tmp_path):
    content = (Path(__file__).with_name("stored") / "policy-1.toml").read_text()
    rng, refused = random.Random(0), 0
    for _ in range(400):
        lines = content.splitlines()
        line_index = rng.randrange(len(lines))
        key = lines[line_index].partition("=")[0]
        junk = rng.choice(
            ["[]", "{}", '""', "-1", "nan", "true", "[[1]]", '{ a = "b" }', "1979-05-27"]
        )
        lines[line_index] = rng.choice(
            [f"{key} = {junk}", lines[line_index][: rng.randrange(20)], lines[line_index - 1]]
        )
        (tmp_path / "p.toml").write_text("\n".join(lines))
        try:
            load_policy(tmp_path / "p.toml")
        except InputError:
            refused += 1
    assert refused > 200


def test_a_policy_with_fewer_suites_judges_a_stored_audit_on_those_alone(demo_directory):
    assert auditnb.report(demo_directory, policy={"probes": ["identity"]}).gate == "fail"
    assert auditnb.report(demo_directory, policy={"probes": ["names"]}).gate == "pass"
    with pytest.raises(InputError, match="Run the audit again"):
        auditnb.report(demo_directory, policy={"probes": ["names", "origins"]})
