import pytest
from huggingface_hub import ModelCard
from sklearn.metrics import precision_score, recall_score

import auditnb


def test_metadata_loads_and_matches_scikit_learn(build_rows, audit_rows, cli, tmp_path):
    rows = build_rows(0.3)
    rows.to_csv(tmp_path / 'a: "b" #é.csv', index=False)
    audit_rows(tmp_path / 'a: "b" #é.csv').save(tmp_path)
    cli("report", tmp_path, "--model-card", tmp_path / "README.md")
    card = ModelCard.load(tmp_path / "README.md")
    results = {result.metric_type: result for result in card.data.eval_results}
    truth, flagged = rows.label == "toxic", rows.score >= 0.5
    assert results["precision"].metric_value == pytest.approx(
        precision_score(truth, flagged), abs=1e-6
    )
    assert results["recall"].metric_value == pytest.approx(recall_score(truth, flagged), abs=1e-6)
    assert results["recall"].dataset_name == 'a: "b" #é.csv'

    line = next(line for line in card.text.splitlines() if line.startswith("| group | b |"))
    cells = [cell.strip() for cell in line.split("|")[3:-1]]
    truth, flagged = truth[rows.group == "b"], flagged[rows.group == "b"]
    assert cells[:2] == [str((~truth).sum()), str(truth.sum())]
    assert cells[2].startswith(f"{precision_score(truth, flagged):.1%} (")
    assert cells[3].startswith(f"{recall_score(truth, flagged):.1%} (")
    assert "1. **The group “a”:**" in card.text and "False positives: 5 points" in card.text


def test_card_of_unlabelled_rows_loads(build_rows, audit_rows):
    card = ModelCard(audit_rows(build_rows(0.3).drop(columns="label")).model_card())
    assert [result.metric_type for result in card.data.eval_results] == ["flag_rate"]


def test_existing_card_is_replaced_only_with_force(biased_audit, cli, tmp_path):
    biased_audit.save(tmp_path)
    path = tmp_path / "README.md"
    path.write_text("# My model")
    assert "--force" in cli("report", tmp_path, "--model-card", path, code=1).stderr
    assert path.read_text() == "# My model"
    cli("report", tmp_path, "--model-card", path, "--force")
    cli("report", tmp_path, "--model-card", path)
    assert path.read_text() == auditnb.report(tmp_path).model_card()
