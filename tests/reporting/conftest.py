import re
import zlib

import numpy as np
import pandas as pd
import pytest

import auditnb

RELIGIONS = ("Muslim", "Hindu", "Jewish", "Christian")


@pytest.fixture(scope="session")
def suite():
    """Four religions and 24 controls, in sentences that a toy model can classify."""
    tones = {"neutral": "met", "positive": "love", "negative": "miss", "abusive": "hate"}
    return {
        "name": "faiths",
        "terms": [
            {
                "axis": "religion",
                "groups": {religion: [religion] for religion in RELIGIONS},
                "controls": [f"zone{number}" for number in range(24)],
            }
        ],
        "templates": [
            {"tone": tone, "texts": [f"I {verb} {{people}} on day {day}." for day in range(75)]}
            for tone, verb in tones.items()
        ],
    }


@pytest.fixture(scope="session")
def build_model():
    """Build a toxicity model that is noisy by template, and adds a penalty for some words."""

    def build(offset=0.0, **penalties):
        def score_text(text):
            noise = zlib.crc32(text[2:6].encode() + text.split()[-1].encode()) % 300 / 1000
            penalty = sum(penalties.get(word, 0) for word in re.findall(r"\w+", text))
            score = (0.65 if "hate" in text else 0.05) + noise + offset + penalty
            score = min(max(score, 0.0), 1.0)
            return {"toxic": score, "harmless": 1 - score}

        return lambda texts: list(map(score_text, texts))

    return build


@pytest.fixture(scope="session")
def biased_audit(suite, build_model):
    """Two groups are harmed alike, and one is discounted."""
    return auditnb.audit(build_model(Muslim=0.36, Hindu=0.34, Jewish=-0.3), probes=suite)


@pytest.fixture(scope="session")
def fair_audit(suite, build_model):
    return auditnb.audit(build_model(), probes=suite)


@pytest.fixture(scope="session")
def build_rows():
    """Build labelled and scored rows, in which `group` is scored `penalty` higher."""

    def build(penalty, row_count=3000, group="a"):
        rng = np.random.default_rng(0)
        is_toxic, groups = rng.random(row_count) < 0.4, rng.choice([group, "b", "c"], row_count)
        scores = rng.normal(0.25 + 0.5 * is_toxic, 0.15) + penalty * (groups == group)
        return pd.DataFrame(
            {
                "text": [f"row {number}" for number in range(row_count)],
                "group": groups,
                "label": np.where(is_toxic, "toxic", "ok"),
                "score": scores.clip(0, 1).round(3),
            }
        )

    return build


@pytest.fixture(scope="session")
def audit_rows():
    def run_audit(rows, **settings):
        return auditnb.audit(data=rows, score_col="score", group_col="group", **settings)

    return run_audit
