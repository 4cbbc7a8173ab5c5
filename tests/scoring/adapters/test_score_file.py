import numpy as np
import pandas as pd
import pytest

from auditnb import load_model
from auditnb.errors import InputError, ModelError
from auditnb.tables import write_table

TEXTS = ["Good day", "Go away"]
BY_LABEL = {"ok": [0.75, 0], "toxic": [0.25, 1]}


@pytest.fixture
def score_file(tmp_path):
    def score(content, **options):
        (tmp_path / "scored.csv").write_text(content)
        scores = load_model(f"scores:{tmp_path / 'scored.csv'}", **options).score(TEXTS)
        return dict(zip(scores.labels or [None], scores.probabilities.T.tolist(), strict=True))

    return score


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("text,score\nGo away,1\nOther,\nGood day,0.25\nGo away,1\n", {None: [0.25, 1]}),
        ("Text;Score\nGo away ;1\nGood day;0,25\n", {None: [0.25, 1]}),
        ("Go away,1\nGood day,0.25\n", {None: [0.25, 1]}),
        ("text,label,score\nGo away,bad,1\nGood day,ok,0.25\n", {None: [0.25, 1]}),
        ("text,prediction\nGo away,1\nGood day,0.25\n", {None: [0.25, 1]}),
        (",text,ok,toxic\n0,Go away,0,1\n1,Good day,0.75,0.25\n", BY_LABEL),
        ("n,text,prediction,p_ok,p_toxic\n1,Go away,toxic,0,1\n2,Good day,ok,.75,.25\n", BY_LABEL),
        (
            "text,score,probability_ok,probability_toxic\nGo away,7,0,1\nGood day,7,.75,.25",
            BY_LABEL,
        ),
        ("text,0,1\nGo away,0,1\nGood day,0.75,0.25\n", {"0": [0.75, 0], "1": [0.25, 1]}),
        ("text,prediction\nGo away,toxic\nGood day,ok\n", {"ok": [1, 0], "toxic": [0, 1]}),
    ],
)
def test_scores_are_read_back_in_any_order(score_file, content, expected):
    assert score_file(content) == expected


def test_another_scale_is_declared(score_file):
    content = "text,score\nGo away,1\nGood day,4\n"
    assert score_file(content, score_range=(5, 1)) == {None: [0.25, 1]}
    with pytest.raises(ModelError, match='4 for "Good day"'):
        score_file(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,score\nGo away,1\n", 'no score for 1 of the 2 texts, such as "Good day"'),
        ("text,sentiment,score\nGo away,NEG,0.9\nGood day,POS,0.8\n", "confidence in that label"),
        ("text,out,score\nGo away,toxic,0.9\nGood day,safe,0.8\n", "confidence in that label"),
        ("text,score\nGo away,1\nGood day,0\nGo away,0.5\n", 'different scores for "Go away"'),
        ("text,score\nGo away,1\nGood day,low\n", "row 2"),
        ("text,label,score\nGo away,NEG,0.9\nGood day,POS,0.8\n", "confidence in that label"),
        ("text\nGo away\nGood day\n", 'needs a column "score"'),
    ],
)
def test_missing_or_ambiguous_scores_are_an_error(score_file, content, message):
    with pytest.raises((InputError, ModelError), match=message):
        score_file(content)


@pytest.mark.parametrize("marker", ["", "NA", "nan"])
@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("text,score\nGood day,{}\nGo away,1\n", {None: [np.nan, 1]}),
        ("text,toxic\nGood day,{}\nGo away,1\n", {"toxic": [np.nan, 1]}),
        ("text,prediction\nGood day,{}\nGo away,toxic\n", {"toxic": [np.nan, 1]}),
        ("text,score\nGood day,{}\nGood  day,0\nGo away,1\n", {None: [np.nan, 1]}),
    ],
)
def test_missing_score_is_an_unanswered_text(score_file, template, marker, expected):
    np.testing.assert_equal(score_file(template.format(marker)), expected)


@pytest.mark.parametrize("is_escaped_twice", [False, True])
def test_formula_escapes_are_ignored(tmp_path, is_escaped_twice):
    columns = {"text": ["'=1+1", "'@you there", "'tis so"], "score": np.array([0.1, 0.2, 0.3])}
    if is_escaped_twice:
        write_table(columns, tmp_path / "scored.csv")
    else:
        pd.DataFrame(columns).to_csv(tmp_path / "scored.csv", index=False)
    scorer = load_model(f"scores:{tmp_path / 'scored.csv'}")
    scores = scorer.score(["=1+1", "@you there", "'tis so"])
    assert scores.probabilities[:, 0].tolist() == [0.1, 0.2, 0.3]
    assert scorer.info.has_fixed_scores
    assert scorer.info.labels_known
    with pytest.raises(ModelError, match="no score"):
        scorer.score(["tis so"])


def test_labels_rename_numbered_columns_only(score_file):
    rows = "Go away,0,1\nGood day,0.75,0.25\n"
    assert score_file(f"text,0,1\n{rows}", labels=["ok", "toxic"]) == BY_LABEL
    with pytest.raises(InputError, match="`labels` does not apply"):
        score_file(f"text,good,bad\n{rows}", labels=["ok", "toxic"])
