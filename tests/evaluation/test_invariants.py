"""Seeded property tests over the Naive Bayes and evaluation commands."""

import inspect
from annotationlib import Format

import msgspec
import numpy as np
import pandas as pd
import pytest

import auditnb
from auditnb import AuditnbError, NaiveBayes
from auditnb.bayes import NaiveBayesKeywords
from auditnb.scoring import ModelKeywords

CLASSES = ["hate", "offensive", "ok"]
RECODINGS = [
    ["0", "1", "2"],
    ["10", "9", "8"],
    ["zeta", "Alpha", "é b"],
    ["HATE", "Offensive", "OK"],
]


def summarise_evaluation(result, names=None):
    """Return the metrics and intervals of `result`, with each class under its entry in `names`."""
    classes = result.tables["classes"]
    classes = classes.reset_index(drop=True) if names is None else classes.loc[names]
    return [*result.tables["metrics"].to_numpy().ravel(), *classes.to_numpy().ravel()]


@pytest.mark.parametrize("seed", range(8))
def test_renaming_and_reordering_change_no_result(comments, seed):
    """Labels are recoded, and columns are renamed and shuffled."""
    rng = np.random.default_rng(seed)
    original = comments.sample(200, random_state=seed).assign(guess=rng.choice(CLASSES, 200))
    original["s"] = rng.random(200)
    new_classes = list(rng.permutation(RECODINGS[seed % len(RECODINGS)]).tolist())
    if seed % len(RECODINGS) == 3:
        new_classes = RECODINGS[3]
    recoding = dict(zip(CLASSES, new_classes, strict=True))
    renaming = dict(zip(original, rng.permutation(["w", "x", "y", "z"]).tolist(), strict=True))
    changed = original.replace({"label": recoding, "guess": recoding}).rename(columns=renaming)
    changed = changed[rng.permutation(changed.columns)]

    def run_commands(frame, classes, columns):
        roles = {"text_col": columns["text"], "label_col": columns["label"]}
        model = auditnb.train(frame[:120], alpha=0.37, **roles)
        guess, target = columns["guess"], classes[:2]
        comparison = auditnb.compare(
            model, None, frame, prediction_cols=[guess], metric="recall", of_class=classes[1],
            resamples=200,
        )  # fmt: skip
        predictions = auditnb.predict(model, frame)
        parts = auditnb.split(frame, seed=seed, **roles)
        return {
            "model": summarise_evaluation(auditnb.evaluate(model, frame), classes),
            "target": summarise_evaluation(auditnb.evaluate(model, frame, target=target)),
            "labels": summarise_evaluation(
                auditnb.evaluate(None, frame, prediction_col=guess, **roles), classes
            ),
            "scores": summarise_evaluation(
                auditnb.evaluate(None, frame, score_col=columns["s"], target=target, **roles)
            ),
            "crossval": summarise_evaluation(
                auditnb.crossval(frame, folds=3, alpha=0.37, seed=seed, **roles), classes
            ),
            "compare": [comparison.difference.value, comparison.p_randomisation],
            "compare interval": [comparison.difference.low, comparison.difference.high],
            "predict": [classes.index(label) for label in predictions.prediction],
            "split": [index for part in parts.values() for index in part.index],
        }

    expected = run_commands(original, CLASSES, {name: name for name in original})
    for name, values in run_commands(changed, new_classes, renaming).items():
        np.testing.assert_allclose(values, expected[name], atol=1e-9, err_msg=name)


@pytest.mark.parametrize("seed", range(4))
def test_order_of_model_labels_changes_no_result(seed):
    """The scores are coarse, so many rows are ties."""
    rng = np.random.default_rng(seed)
    labels = CLASSES[seed % 2 :]
    scores = rng.multinomial(4, [1 / len(labels)] * len(labels), 60) / 4
    frame = pd.DataFrame({"text": list(map(str, range(60))), "label": rng.choice(labels, 60)})

    def run_commands(order, target):
        def score(texts):
            return [{labels[index]: scores[int(text), index] for index in order} for text in texts]

        confusion = auditnb.evaluate(score, frame, target=target).tables["confusion"]
        predictions = auditnb.predict(score, frame, target=target).prediction
        return confusion.stack().to_dict(), list(predictions)

    order = list(range(len(labels)))
    for target in ([], ["offensive"], ["ok"]):
        assert run_commands(order[::-1], target) == run_commands(order, target)


# A value other than the default for every keyword. Files are written by `inputs`.
OPTION_VALUES = {
    "text_col": "other_text", "label_col": "other_label", "weight_col": "weight",
    "number_cols": ["weight"], "score_col": "s", "prediction_col": "other_label",
    "score_cols": ["s"], "prediction_cols": ["other_label"], "encoding": "ascii",
    "separator": "@", "labels_file": "labels.txt", "ignore_label": "hate",
    "label_map": {"hate": "ok"}, "target": "offensive", "threshold": 0.9, "raw_threshold": 0.9,
    "beta": 2, "mistakes": 3, "seed": 5, "metric": "accuracy", "of_class": "hate", "resamples": 77,
    "folds": 3, "search": {"alpha": [0.1, 3]}, "add_to": "model.nb", "test": 0.3, "numeric": True,
    "top": 2, "sentences": ["w1"], "samples": 2, "length": 3, "data": "data.csv",
    "counts": "out/counts.csv", "bags": "out/bags.csv", "matrix": "out/matrix.csv",
    "save": "out/best.nb", "output": "out/result.json", "columns": {"subject": "a"}, "text": "w3",
    "alpha": 0.2, "variant": "bernoulli", "prior": "uniform", "words": 2, "chars": 2,
    "negation": True, "stop_words": ["w1"], "masked": ["w2"], "drop_commonest": 2, "min_count": 3,
    "rules": [{"name": "rule", "pattern": "w1"}], "max_vocabulary": 9, "unknown": "smooth",
    "variance_smoothing": 0.5, "score_range": (1, 0), "multi_label": True, "labels": ["a", "b"],
    "resume": True, "device": "cpu", "trusted_types": ["a.B"],
    "timeout": 3, "concurrency": 2, "rate_limit": 1, "retries": 1, "key_env": "KEY",
    "key_header": "X-Key", "preset": "moderation", "request": "{}", "reply": "a",
    "base_url": "unused", "prompt": "{text}", "force": True,
}  # fmt: skip
# These must not change a result. Naive Bayes scores are never cached, as `cache=False` asks.
EXECUTION_OPTIONS = {"scheduler", "batch_size", "cache"}
CALLS = {
    "train": ("train", ["data.csv"], {}),
    "train chars": ("train", ["data.csv"], {"chars": 3}),
    "train complement": ("train", ["data.csv"], {"variant": "complement"}),
    "train gaussian": ("train", ["data.csv"], {"variant": "gaussian", "number_cols": ["s"]}),
    "crossval": ("crossval", ["data.csv"], {"folds": 2}),
    "crossval dev": ("crossval", ["data.csv"], {"dev": "data.csv"}),
    "predict": ("predict", ["model.nb", "data.csv"], {}),
    "evaluate": ("evaluate", ["model.nb", "data.csv"], {}),
    "evaluate scores": ("evaluate", [None, "data.csv"], {"score_col": "s", "target": "hate"}),
    "evaluate labels": ("evaluate", [None, "data.csv"], {"prediction_col": "other_label"}),
    "compare": ("compare", ["model.nb", None, "data.csv"], {"prediction_cols": ["guess"]}),
    "split": ("split", ["data.csv"], {}),
    "inspect": ("inspect", ["model.nb"], {"samples": 1}),
    "explain": ("explain", ["model.nb"], {}),
}  # fmt: skip


@pytest.fixture
def inputs(comments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = comments[:80].assign(text=comments.text.str.replace("w4", "not café"))
    frame = frame.assign(
        other_label=rng.permutation(frame.label),
        guess=rng.permutation(frame.label),
        weight=rng.integers(1, 4, 80),
        s=rng.random(80),
    )
    frame = pd.concat([frame, frame[:9]])
    frame = frame.assign(other_text=rng.permutation(frame.text))
    frame.to_csv("data.csv", index=False)
    (tmp_path / "labels.txt").write_text("\n".join(rng.choice(CLASSES, 89)))
    (tmp_path / "out").mkdir()
    auditnb.train(frame[:50], "model.nb")
    return tmp_path / "out"


def capture_effects(function, arguments, keywords, output_directory):
    """Return what a call returns, and the names of the files that it writes."""
    result = function(*arguments, **keywords)
    paths = sorted(output_directory.iterdir())
    for path in paths:
        path.rename(output_directory.parent / f"{len(list(path.parent.parent.iterdir()))}.old")
    if isinstance(result, NaiveBayes):  # its behaviour, since it stores even an unused setting
        data = pd.read_csv("data.csv").assign(text=lambda frame: frame.text + " zzz")
        return result.predict_proba(data).tolist(), paths
    if isinstance(result, dict):
        return [frame.to_csv() for frame in result.values()], paths
    return result.to_csv() if isinstance(result, pd.DataFrame) else msgspec.json.encode(
        result
    ), paths


@pytest.mark.parametrize("call", CALLS)
def test_every_option_has_an_effect_or_is_refused(inputs, call):
    name, arguments, base_keywords = CALLS[call]
    function = getattr(auditnb, name)
    options = list(inspect.signature(function, annotation_format=Format.STRING).parameters)[
        len(arguments) :
    ]
    for group, keywords in (("settings", NaiveBayesKeywords), ("model_options", ModelKeywords)):
        if group in options:
            options = [*options[:-1], *keywords.__annotations__]
    values = OPTION_VALUES | {"dev": 0.3 if name == "split" else "data.csv"}
    baseline = capture_effects(function, arguments, base_keywords, inputs)
    ignored = []
    for option in sorted(set(options) - EXECUTION_OPTIONS):
        if base_keywords.get(option) != values[option]:
            try:
                keywords = base_keywords | {option: values[option]}
                if capture_effects(function, arguments, keywords, inputs) == baseline:
                    ignored.append(option)
            except AuditnbError:
                continue
    assert ignored == []


@pytest.mark.parametrize("call", CALLS)
def test_misspelt_keyword_is_a_type_error(inputs, call):
    name, arguments, keywords = CALLS[call]
    with pytest.raises(TypeError, match="treshold"):
        getattr(auditnb, name)(*arguments, **keywords, treshold=0.3)


def test_batch_size_applies_to_naive_bayes_and_changes_no_result(comments, monkeypatch):
    model, sizes = auditnb.train(comments), []
    expected, predict_proba = auditnb.evaluate(model, comments), NaiveBayes.predict_proba

    def record_size(self, texts):
        sizes.append(len(texts))
        return predict_proba(self, texts)

    monkeypatch.setattr(NaiveBayes, "predict_proba", record_size)
    assert auditnb.evaluate(model, comments, batch_size=250) == expected
    assert sizes == [250, 250, 100]


def test_keywords_are_the_constructor_parameters():
    assert list(NaiveBayesKeywords.__annotations__) == list(
        inspect.signature(NaiveBayes).parameters
    )
