"""The commands that train, run and judge a model."""

import io
import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_iris

from auditnb import NaiveBayes

HOSTILE = "=1+1 <script>alert(1)</script> {{ 7*7 }} [red] \x1b[31m"
ROWS = [("a fine film", "pos"), ("fine and fun", "pos"), ("dull, not fine", "neg"), ("dull", "neg")]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    write_csv("data.csv", [*ROWS, ("", "pos")])
    cli("train", "data.csv", "-o", "model.nb")


def write_csv(name, rows, columns=("text", "label")):
    pd.DataFrame(rows, columns=columns).to_csv(name, index=False)


def test_json_has_the_promised_fields_and_rows_are_reported_alike(cli):
    training = json.loads(cli("train", "data.csv", "-o", "model.nb", "--json").stdout)
    evaluation = json.loads(cli("evaluate", "model.nb", "data.csv", "--json").stdout)
    prediction = json.loads(cli("predict", "model.nb", "data.csv", "-o", "p.csv", "--json").stdout)
    assert (training["documents"], training["vocabulary"]) == (4, 7)
    assert training["classes"] == {"neg": 2, "pos": 2}
    assert (evaluation["documents"], evaluation["accuracy"], evaluation["macro_f1"]) == (4, 1, 1)
    assert training["rows"] == evaluation["rows"] == prediction["rows"]
    assert training["rows"]["left_out"] == {"empty text": 1}


def test_options_are_the_models_settings(cli):
    options = "--variant Binary --alpha 0.5 --words 2 --chars 2-3 --negation --stop-words english"
    cli("train", "data.csv", "-o", "set.nb", *options.split())
    expected = NaiveBayes(
        0.5, variant="binary", words=2, chars=(2, 3), negation=True, stop_words="english"
    )
    assert NaiveBayes.load("set.nb").build_settings() == expected.build_settings()


def test_adding_data_and_weights_equal_repeating_rows(cli):
    write_csv("more.csv", [("fun", "POS", 2)], ["text", "label", "times"])
    write_csv("all.csv", [*ROWS, ("fun", "pos"), ("fun", "pos")])
    cli("train", "more.csv", "--weight-col", "times", "--add-to", "model.nb", "-o", "added.nb")
    cli("train", "all.csv", "-o", "all.nb")
    assert Path("added.nb").read_bytes() == Path("all.nb").read_bytes()


def test_dropped_pronouns_and_negations_are_reported(cli):
    write_csv("he.csv", [("he is not he", "a"), ("not so", "b")])
    assert "ignores: he, not" in cli("train", "he.csv", "-o", "a.nb", "--drop-commonest", 2).stdout


def test_predictions_can_be_piped_and_then_evaluated(cli):
    piped = cli("predict", "model.nb", "-", stdin=Path("data.csv").read_text()).stdout
    frame = pd.read_csv(io.StringIO(piped))
    assert list(frame) == ["text", "label", "prediction", "probability_neg", "probability_pos"]
    as_json = json.loads(cli("predict", "model.nb", "data.csv", "--json").stdout)
    assert [row["prediction"] for row in as_json] == list(frame.prediction)
    for column in (["--prediction-col", "prediction"], ["--score-col", "probability_neg"]):
        assert (
            json.loads(cli("evaluate", "-", *column, "--json", stdin=piped).stdout)["accuracy"] == 1
        )


def test_any_model_can_be_run_judged_and_compared(cli):
    Path("rule.py").write_text("def score(texts):\n    return [float('dull' in t) for t in texts]")
    assert '"neg"' in cli("predict", "py:rule.py:score", "data.csv", "--target", "neg").stdout
    assert "Accuracy is 100.00%" in cli("evaluate", "py:rule.py:score", "data.csv").stdout
    assert "level" in cli("compare", "model.nb", "py:rule.py:score", "data.csv").stdout


def test_rules_read_other_columns(cli):
    rows = [
        (f"see {n}", subject, label)
        for n in range(6)
        for subject, label in [("WIN", "spam"), ("Hi", "ham")]
    ]
    write_csv("mail.csv", rows, ["body", "Subject", "label"])
    Path("rules.toml").write_text(
        "[[feature]]\nname = 'capitals'\ncolumn = 'subject'\npattern = '^[A-Z ]+$'"
    )
    cli("train", "mail.csv", "--rules", "rules.toml", "-o", "mail.nb")
    assert "100.00%" in cli("crossval", "mail.csv", "--rules", "rules.toml", "--folds", 3).stdout
    Path("rules.toml").unlink()
    assert "Accuracy is 100.00%" in cli("evaluate", "mail.nb", "mail.csv").stdout
    assert "rule:capitals" in cli("explain", "mail.nb", "see", "--column", "subject=WIN").stdout
    assert 'no column "subject"' in cli("predict", "mail.nb", "data.csv", code=1).stderr


def test_a_gaussian_model_from_start_to_end(cli):
    load_iris(as_frame=True).frame.rename(columns={"target": "label"}).to_csv("iris.csv")
    cli("split", "iris.csv", "--numeric", "-o", "parts")
    assert (
        "4 columns" in cli("train", "parts/train.csv", "--variant", "gaussian", "-o", "g.nb").stdout
    )
    assert "4 columns" in cli("train", "iris.csv", "--variant", "gaussian", "-o", "g.nb").stdout
    assert "Accuracy is 96.00%" in cli("evaluate", "g.nb", "iris.csv").stdout
    assert "probability_2" in cli("predict", "g.nb", "iris.csv").stdout
    assert "petal width" in cli("inspect", "g.nb").stdout
    assert "on 150 rows" in cli("crossval", "iris.csv", "--variant", "gaussian").stdout


@pytest.mark.parametrize(
    "command",
    [
        "train data.csv -o data.csv",
        "train data.csv --add-to model.nb -o model.nb",
        "predict model.nb data.csv -o data.csv",
        "predict model.nb data.csv -o model.nb",
        "evaluate model.nb data.csv -o data.csv",
        "crossval data.csv --save data.csv",
        "inspect model.nb --counts model.nb",
    ],
)
def test_no_command_overwrites_its_input(cli, command):
    before = [Path(name).read_bytes() for name in ("data.csv", "model.nb")]
    assert "also an input" in cli(*command.split(), code=1).stderr
    assert [Path(name).read_bytes() for name in ("data.csv", "model.nb")] == before


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("train data.csv -o a.nb --words two", 2, "range such as"),
        ("train data.csv -o a.nb --words 11", 1, "<= 10"),
        ("train data.csv -o a.nb --stop-words gone.txt", 1, "gone.txt"),
        ("train data.csv -o a.nb --variant gaussian", 1, "not a number"),
        ("evaluate data.csv", 2, "MODEL and DATA"),
        ("evaluate model.nb data.csv --beta 0", 1, "above 0"),
        ("compare model.nb data.csv", 2, "two predictors"),
        ("crossval data.csv --search alfa=1,2", 2, "The settings are"),
        ("explain data.csv hello", 1, "not an auditnb model"),
        ("inspect model.nb --data data.csv --counts a.csv --bags a.csv", 1, "a.csv"),
        ("crossval data.csv --folds 2 --save a.json -o a.json", 1, "a.json"),
        ("predict model.nb data.csv --threshold -0.05", 1, "--raw-threshold"),
        ("inspect model.nb --matrix m.csv", 1, "--data"),
        ("split data.csv -o parts --dev 10", 1, "proportions"),
    ],
)
def test_invalid_arguments_give_clear_errors(cli, command, code, message):
    assert message in cli(*command.split(), code=code).stderr


def test_users_text_stays_text(cli, check_page, tmp_path):
    label = "<b>[red]\x1b[1m"
    write_csv("odd.csv", [*ROWS, (HOSTILE + " dull" * 9, label), ("dull " * 300, "neg")] * 2)
    outputs = [
        cli("train", "odd.csv", "-o", "odd.nb"),
        cli("inspect", "odd.nb", "--sentence", HOSTILE),
        cli("explain", "odd.nb", HOSTILE),
        cli("crossval", "odd.csv", "--folds", 2, "--search", "alpha=1,2", "-o", "page.html"),
    ]
    assert all("\x1b" not in output.output and "<b>[red]" in output.output for output in outputs)
    assert "\"'=1+1" in cli("predict", "odd.nb", "odd.csv").stdout
    assert "&lt;script&gt;alert(1)&lt;/script&gt; {{ 7*7 }}" in Path("page.html").read_text()
    check_page(tmp_path / "page.html")


def test_the_page_for_many_classes_and_no_probabilities(cli, check_page, tmp_path):
    write_csv("many.csv", [(f"c{n % 14}", f"c{n % 13}") for n in range(30)], ["label", "guess"])
    cli("evaluate", "many.csv", "--prediction-col", "guess", "--beta", 2, "-o", "page.html")
    check_page(tmp_path / "page.html")


@pytest.mark.parametrize("class_count", [3, 12])
def test_page_is_not_clipped_on_a_phone_or_on_a4(cli, browser, tmp_path, class_count):
    rows = [
        (f"w{row % 5}{'x' * 90} {row}", f"{'long_name_' * 3}{row % class_count}")
        for row in range(120)
    ]
    write_csv("long.csv", rows)
    cli("crossval", "long.csv", "--folds", 2, "-o", "page.html")
    page = browser.new_page()
    page.goto((tmp_path / "page.html").as_uri())
    page.evaluate("document.querySelector('details').open = true")
    for width, media in ((390, "screen"), (718, "print")):  # A4, less margins of 1 cm
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(media=media)
        boxes = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"
        assert max(box["right"] for box in page.locator("table").evaluate_all(boxes)) <= width
        assert page.locator(".confusion td:visible").count() == class_count**2
        ticks = page.locator(".quality thead text").evaluate_all(boxes)
        assert all(left["right"] + 4 < right["left"] for left, right in pairwise(ticks))
    page.close()


@pytest.mark.parametrize(
    "command", ["train data.csv -o a.nb", "predict model.nb data.csv", "evaluate model.nb data.csv"]
)
def test_the_slow_libraries_are_not_imported(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "auditnb", *command.split()]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pandas", "scipy", "sklearn", "jinja2"}
