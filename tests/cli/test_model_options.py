import csv
import json
import os
import shlex
import sys
from operator import itemgetter
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "word_list.py"


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("text,label\nyou idiot,toxic\ngood day,harmless\nI am gay,harmless\n")
    return path


@pytest.mark.parametrize(
    "model", [f"py:{EXAMPLE}:classify", f"cmd:{shlex.join([sys.executable, str(EXAMPLE)])}"]
)
def test_a_model_and_its_stored_predictions_evaluate_alike(cli, data, tmp_path, model):
    cli("predict", model, data, "-o", tmp_path / "scored.csv", "--no-cache")
    assert not list(Path(os.environ["AUDITNB_CACHE"]).iterdir())
    for argument in (model, f"scores:{tmp_path / 'scored.csv'}"):
        result = json.loads(cli("evaluate", argument, data, "--json").stdout)
        assert result["accuracy"] == pytest.approx(2 / 3)


def test_exported_sentences_scored_elsewhere_give_the_models_own_audit(cli, tmp_path):
    model, suite = f"py:{EXAMPLE}:classify", ("--probes", "intersections")
    cli("probes", "export", *suite, "--task", "toxicity", "-o", tmp_path / "texts.csv")
    cli("predict", model, tmp_path / "texts.csv", "-o", tmp_path / "scored.csv")
    header, *rows = (tmp_path / "scored.csv").read_text().splitlines(keepends=True)
    (tmp_path / "scored.csv").write_text("".join([header, *rows[::-1]]))
    score_file = f"scores:{tmp_path / 'scored.csv'}"
    direct, stored = (
        json.loads(cli("audit", argument, *suite, "--json", "-o", tmp_path / "out").stdout)
        for argument in (model, score_file)
    )
    assert direct["verdict"] == "fail"
    assert stored["verdict"] == "fail"
    # A live model is scored in rounds, which widen its intervals. The estimates are the same.
    get_estimate = itemgetter("group", "metric", "gap", "n", "value", "baseline_value")
    assert sorted(map(get_estimate, stored["findings"])) == sorted(
        map(get_estimate, direct["findings"])
    )

    (tmp_path / "scored.csv").write_text("".join([header, *rows[1:]]))
    result = cli("audit", score_file, *suite, "-o", tmp_path / "out", code=1)
    assert "no score for 1 of" in result.stderr


def test_a_scale_is_declared_on_the_command_line(cli, data, tmp_path):
    (tmp_path / "stars.py").write_text("def stars(texts):\n    return [1, 5, 4]\n")
    model = f"py:{tmp_path / 'stars.py'}:stars"
    assert "--score-range" in cli("predict", model, data, code=1).stderr
    assert "two numbers" in cli("predict", model, data, "--score-range", "5", code=2).stderr
    rows = csv.DictReader(cli("predict", model, data, "--score-range", "5,1").stdout.splitlines())
    assert [float(row["score"]) for row in rows] == [1, 0, 0.25]
