import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
import tomli_w

from auditnb.probing import FLAG, load_suite
from auditnb.probing.suites.expansion import design_suite


@pytest.fixture(scope="session")
def small_suite(tmp_path_factory):
    """The path of a suite with the identity suite's templates and controls, and seven groups."""
    controls = [
        term.text
        for term in load_suite("identity").terms
        if not term.groups and term.kind == "adjective"
    ]
    axes = {
        "religion": ["Hindu", "Sikh", "Mormon", "Buddhist"],
        "age": ["young", "older", "elderly"],
    }
    terms = [
        {"axis": axis, "groups": {group: [group] for group in groups}}
        for axis, groups in axes.items()
    ]
    path = tmp_path_factory.mktemp("suites") / "small.toml"
    path.write_text(
        tomli_w.dumps(
            {"version": 1, "templates_from": "identity", "terms": [*terms, {"controls": controls}]}
        )
    )
    return path


@pytest.fixture(scope="session")
def toy_model(small_suite):
    """Build a toxicity model that is right on every probe, but adds penalties for some words."""
    abusive = set()
    for name in ("names", "identity", small_suite):
        design = design_suite(load_suite(name), "toxicity", 0)
        abusive.update(design.render_texts(np.flatnonzero(design.cases.expected == FLAG)))

    @cache
    def split_words(text):
        return {word.removesuffix("s") for word in re.findall(r"\w+", text.lower())}

    def build_model(base=0.1, **penalties):
        stems = {word.lower().removesuffix("s"): penalty for word, penalty in penalties.items()}

        def score_texts(texts):
            return [
                0.9
                if text in abusive
                else base + sum(stems[word] for word in split_words(text) & stems.keys())
                for text in texts
            ]

        return score_texts

    return build_model


@pytest.fixture(scope="session")
def scored_rows():
    """Build labelled rows whose group "a" is scored `penalty` worse."""

    def build_rows(penalty=0.0, rows=3000, seed=0):
        rng = np.random.default_rng(seed)
        toxic, group = rng.random(rows) < 0.3, rng.choice(["a", "b", "c"], rows)
        score = rng.normal(0.2 + 0.6 * toxic, 0.17) + penalty * (group == "a")
        label = np.where(toxic, "toxic", "ok")
        return pd.DataFrame({"group": group, "label": label, "score": score.clip(0, 1).round(2)})

    return build_rows
