"""Which column holds the true labels, and what each label means."""

import json

import pandas as pd
import pytest

import auditnb
from auditnb import AuditnbError, NaiveBayes

TEXTS = ["send them away", "they ruin it", "what a fool", "nice day"]


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_training_columns_are_preferred_and_named(cli, tmp_path):
    frame = pd.DataFrame({"Post": TEXTS, "HS": [1, 1, 0, 0], "Abusive": [0, 0, 1, 0]})
    frame.to_csv("data.csv", index=False)
    outputs = [
        cli("train", "data.csv", "--label-col", "HS", "-o", "model.nb"),
        cli("crossval", "data.csv", "--label-col", "HS", "--folds", 2, "--save", "best.nb"),
        cli("split", "data.csv", "--label-col", "HS", "--dev", 0, "--test", 0.5, "-o", "parts"),
        cli("evaluate", "model.nb", "data.csv", "-o", "page.html"),
        cli("compare", "model.nb", "best.nb", "data.csv"),
    ]
    assert all('column "HS"' in item.stdout and 'column "Post"' in item.stdout for item in outputs)
    assert "HS" in (tmp_path / "page.html").read_text()
    for model in ("model.nb", "best.nb", NaiveBayes.load("model.nb").without(["day"])):
        result = auditnb.evaluate(model, frame)
        assert (result.accuracy, result.columns) == (1, {"text": "Post", "label": "HS"})
    assert auditnb.evaluate("model.nb", frame, label_col="Abusive").accuracy == 0.25
    assert auditnb.evaluate("model.nb", frame.drop(columns="HS")).columns["label"] == "Abusive"


@pytest.mark.parametrize("marker", ["NA", "-1"])
@pytest.mark.parametrize("predictor", ["score_col", "prediction_col", "model"])
def test_unlabelled_rows_are_refused_or_ignored(marker, predictor):
    labels = ["1", "1", "0", marker]
    frame = pd.DataFrame({"text": TEXTS, "label": labels, "output": [1, 1, 0, 1]})
    model, keywords = None, {predictor: "output"}
    if predictor == "model":
        model, keywords = auditnb.train(frame, ignore_label=marker), {}
    for target in ([], ["1"]):
        with pytest.raises(AuditnbError, match=f'"{marker}".*`ignore_label`'):
            auditnb.evaluate(model, frame, target=target, **keywords)
    result = auditnb.evaluate(model, frame, target="1", ignore_label=[marker], **keywords)
    assert (result.confusion, result.rows.left_out) == ([[1, 0], [0, 2]], {"ignored label": 1})
    with pytest.raises(AuditnbError, match="`ignore_label`"):
        auditnb.train(frame, target="1")


@pytest.mark.parametrize(
    ("labels", "target"),
    [
        ([["toxic", "insult"], ["toxic"], ["insult"], []], "toxic"),
        (["0,1", "1", "2,0", "2"], "1"),
    ],
)
def test_row_is_positive_if_its_list_holds_the_target(tmp_path, labels, target):
    rows = zip(TEXTS, labels, [0.9, 0.8, 0.2, 0.1], [target] * 2 + [labels[2]] * 2, strict=True)
    records = [dict(zip(("text", "label", "s", "guess"), row, strict=True)) for row in rows]
    path = tmp_path / "lists.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    for command in (auditnb.train, auditnb.crossval):
        with pytest.raises(AuditnbError, match=r"is a list.*`target`"):
            command(path)
    with pytest.raises(AuditnbError, match='no label "absent"'):
        auditnb.train(path, target=[target, "absent"])
    model = auditnb.train(path, target=target)
    assert model.training_.classes == {target: 2, f"not {target}": 2}

    def score_multi_label(texts):
        return [{target: 0.9 * (text in TEXTS[:2]), "other": 0.4} for text in texts]

    for result in (
        auditnb.evaluate(model, path, target=target),
        auditnb.evaluate(score_multi_label, path, target=target),
        auditnb.evaluate(None, path, score_col="s", target=target),
        auditnb.evaluate(None, path, prediction_col="guess", target=target),
        auditnb.crossval(path, dev=path, target=target),
    ):
        assert result.confusion == [[2, 0], [0, 2]]


def test_model_of_several_targets_is_evaluated_on_its_own_file():
    frame = pd.DataFrame({"text": TEXTS, "label": ["a|c", "b", "c", "d"]})
    model = auditnb.train(frame, target=["b", "a"])
    assert auditnb.evaluate(model, frame, target="a or b").confusion == [[2, 0], [0, 2]]


@pytest.mark.parametrize(
    "names", [("True", "False"), ("hateful", "non-hateful"), ("yes", "no"), ("abusive", "normal")]
)
def test_known_labels_are_joined_without_a_map(names):
    frame = pd.DataFrame({"text": TEXTS, "label": ["toxic"] * 3 + ["ok"]})
    model = auditnb.train(frame, prior="uniform")
    data = frame.assign(label=[names[0]] * 3 + [names[1]], guess=frame.label, s=[1, 1, 1, 0])

    def score_multi_label(texts):
        return [{"toxic": 0.9 * (text != TEXTS[3]), "threat": 0.4} for text in texts]

    for target in ([], ["toxic"]):
        for result in (
            auditnb.evaluate(model, data, target=target),
            auditnb.evaluate(score_multi_label, data, target=target),
            auditnb.evaluate(None, data, prediction_col="guess", target=target),
            auditnb.evaluate(None, data, score_col="s", target=target),
        ):
            assert result.confusion == [[1, 0], [0, 3]]
            assert any(names[0] in note for note in result.notes)


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"data.txt": "__label__good a hot soup\n__label__bad a cold soup\n"}, []),
        ({"data.txt": "a hot soup@good\na cold soup@bad\n"}, ["--separator", "@"]),
        ({"data.txt": "a hot soup\na cold soup\n", "y.txt": "good\nbad\n"}, ["--labels", "y.txt"]),
    ],
)
def test_every_command_takes_the_reader_options(cli, tmp_path, files, options):
    for name, content in files.items():
        (tmp_path / name).write_text(content * 2)
    expected = NaiveBayes().fit(["a hot soup", "a cold soup"] * 2, ["good", "bad"] * 2)
    cli("train", "data.txt", "-o", "model.nb", *options)
    texts = ["hot", "cold soup"]
    assert (NaiveBayes.load("model.nb").predict_proba(texts) == expected.predict_proba(texts)).all()
    for command in ("evaluate model.nb", "compare model.nb model.nb", "crossval --folds 2"):
        assert (
            json.loads(cli(*command.split(), "data.txt", "--json", *options).stdout)["documents"]
            == 4
        )
    cli("split", "data.txt", "--dev", 0, "--test", 0.5, "-o", "parts", *options)
    assert auditnb.train(["parts/train.csv", "parts/test.csv"]).training_.classes == {
        "bad": 2,
        "good": 2,
    }
    if "--labels" not in options:
        assert cli("predict", "model.nb", "data.txt", *options).stdout.count("\n") == 5
