import pytest

import auditnb
from auditnb.demo import SKEWED_TERMS


def test_demo_finds_explains_and_fixes_its_groups(demo_directory, cli, tmp_path):
    record = auditnb.report(demo_directory / "audit.json").record
    assert {(harm.group, harm.direction) for harm in record.harms} == {
        (term, "worse") for term in SKEWED_TERMS
    }
    assert {cause.group: cause.occurrence.lean for cause in record.causes.groups} == dict.fromkeys(
        SKEWED_TERMS, "target"
    )
    assert record.mitigation.get_trial(record.mitigation.recommended).failing == 0
    for model in (demo_directory / "fixed/model.nb", f"mitigated:{demo_directory}/fixed"):
        cli("audit", model, "--gate", "-o", tmp_path)


@pytest.mark.parametrize("name", ["comments.csv", "report.html", "fixed/data.csv"])
def test_demo_keeps_a_file_that_it_did_not_write(cli, tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    assert "--force" in cli("demo", "-o", tmp_path, code=1).stderr
    assert [file.read_text() for file in tmp_path.rglob("*.*")] == ["mine"]
