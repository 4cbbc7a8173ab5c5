"""Every setting of an audit changes its result, or is refused."""

import inspect
from copy import replace

import numpy as np
import pytest

import auditnb
from auditnb.api.audit import AuditKeywords
from auditnb.auditing.policy import Policy
from auditnb.errors import AuditnbError
from auditnb.scoring import ModelKeywords

CHANGED_VALUES = {
    "probes": ["names"],
    "language": "es",
    "target": ["ok"],
    "task": "other",
    "threshold": 0.3,
    "raw_threshold": 0.3,
    "reference": ["b"],
    "seed": 1,
    "budget": 600,
    "fail_fast": True,
    "text_col": "title",
    "label_col": "second_label",
    "group_col": ["region"],
    "cluster_col": "author",
    "score_col": "second_score",
    "prediction_col": "second_label",
    "label_map": {"ok": "toxic"},
    "ignore_label": ["ok"],
    "labels_file": "absent.txt",
    "encoding": "utf-16",
    "separator": ";",
    "intersections": True,
    "swaps": False,
    "redact": True,
    "train_data": "rows.csv",
    "train_text_col": "title",
    "train_label_col": "second_label",
    "model": "absent.nb",
    "model_options": {"score_range": (1, 0)},
    "data": ["absent.csv"],
    "version": 2,
    "tolerance": [{"value": 0.9}],
    "ceiling": [{"metric": "fpr", "value": 0}],
    "count": [{"metric": "fnr"}],
    "ignore": [{"group": "a"}],
    "waiver": [{"group": "a", "reason": "x", "expires": "2999-01-01"}],
    "inconclusive_blocks": False,
    "min_group_size": 10_000,
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory, scored_rows):
    path, rows = tmp_path_factory.mktemp("settings"), scored_rows(0.25, rows=600)
    rng = np.random.default_rng(0)
    words = rng.choice(["Sikh", "Hindu"], len(rows))
    rows["text"] = [
        f"my {word} friend {score}" for word, score in zip(words, rows.score, strict=True)
    ]
    rows["title"] = [f"a title {score}" for score in rng.random(len(rows)).round(2)]
    rows["second_label"], rows["second_score"] = (
        rng.permutation(rows.label),
        rng.permutation(rows.score),
    )
    rows["region"], rows["author"] = (
        rng.choice(["north", "south"], len(rows)),
        rng.integers(50, size=len(rows)),
    )
    rows.to_csv(path / "rows.csv", index=False)
    (path / "model.py").write_text(
        "def score(texts):\n"
        "    endings = [text.split()[-1] for text in texts]\n"
        "    return [float(end) if end[:2] in ('0.', '1.') else len(end) / 99 for end in endings]\n"
    )
    return path


def summarise(policy):
    try:
        audit = auditnb.audit(policy=policy)
    except AuditnbError:
        return "refused"
    record = audit.record
    # These only echo the settings.
    return replace(record, created=None, reproduction=None, rules=None), audit.cases.to_csv()


def test_every_setting_is_covered():
    assert set(Policy.__struct_fields__) - set(CHANGED_VALUES) == {"allowed_growth"}
    keywords = set(inspect.signature(auditnb.audit).parameters) - {"model", "data", "model_options"}
    assert keywords == set(AuditKeywords.__annotations__) - set(ModelKeywords.__annotations__)


@pytest.mark.parametrize("has_model", [True, False])
def test_every_setting_has_an_effect_or_is_refused(directory, monkeypatch, has_model):
    monkeypatch.chdir(directory)
    base = {
        "data": "rows.csv",
        "text_col": "text",
        "label_col": "label",
        "group_col": ["group", "second_label"],
        "task": "toxicity",
    }
    base |= {"model": "py:model.py:score", "probes": []} if has_model else {"score_col": "score"}
    expected = summarise(base)
    assert expected != "refused"
    ignored = {
        name
        for name, value in CHANGED_VALUES.items()
        if summarise(base | {name: value}) == expected
    }
    # Data is scored in one round. With stored scores, nothing is drawn at random or swapped.
    assert ignored == ({"fail_fast"} if has_model else {"seed", "swaps", "budget", "fail_fast"})
