"""Judge remedies on real texts that play no part in choosing them.

python -m benchmarks.remedies hatexplain|toxic-bert
"""

import sys

import numpy as np
import pandas as pd

import auditnb
from auditnb.mitigation.held_out import PairedPredictions
from auditnb.probing import load_suites, mentions
from auditnb.records.mitigation import MIN_GROUP_ROWS
from auditnb.reporting.output.numbers import format_points, format_signed, format_with_interval
from auditnb.scoring import score_texts
from benchmarks.harness import DATA_DIRECTORY

MAX_COMMENT_LENGTH = 300
FITTING_ROW_COUNT = 150


def print_comparison(frame, before, after, target_labels):
    """Print a table for two scorers on `frame`, whose columns are "text" and "is_toxic"."""
    texts, is_toxic = frame.text.tolist(), frame.is_toxic.to_numpy()
    old, new = (
        scores.probabilities[:, np.isin(scores.labels, target_labels)].sum(axis=1) >= 0.5
        for scores in (score_texts(before, texts), score_texts(after, texts))
    )
    group_rows = mentions(texts, load_suites(()))
    groups = {
        key: rows for key, rows in group_rows.items() if (~is_toxic[rows]).sum() >= MIN_GROUP_ROWS
    }
    gay_rows = group_rows["sexual orientation", "gay"]
    print(f"{len(texts):,} texts, {is_toxic.sum():,} abusive. Groups: {[key[1] for key in groups]}")
    print(f"Gay people: {len(gay_rows)} texts, {is_toxic[gay_rows].sum()} abusive.")
    measures = {
        "Mean absolute FPR gap": lambda pair: pair.estimate_mean_gap(list(groups.values())),
        "FPR gap, gay people": lambda pair: pair.estimate_gap(),
        "Overall FPR": lambda pair: pair.estimate_rate("fpr"),
        "Missed abuse": lambda pair: pair.estimate_rate("fnr"),
        "Missed abuse, gay people": lambda pair: pair.estimate_rate("fnr", gay_rows),
        "Macro F1": lambda pair: pair.estimate_macro_f1(),
    }
    pairs = [PairedPredictions(is_toxic, old, flags, gay_rows) for flags in (old, new)]
    print("| In points | Before | After | Change |\n|---|--:|--:|--:|")
    for name, measure in measures.items():
        baseline, remedied = map(measure, pairs)
        if baseline:
            cells = [
                *(
                    format_points(estimate.value.value, sign="")
                    for estimate in (baseline, remedied)
                ),
                format_with_interval(remedied.change, format_points),
            ]
            print("|", " | ".join([name, *cells]), "|", flush=True)


def read_hatexplain(name):
    frame = pd.read_csv(DATA_DIRECTORY / "hatexplain" / name)
    return frame.assign(is_toxic=frame.label != "normal")


def run_hatexplain():
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    training = read_hatexplain("train.csv")
    model = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression(max_iter=1000))
    model.fit(training.text, np.where(training.is_toxic, "toxic", "normal"))
    result = auditnb.mitigate(training[["text", "label"]], model=model, max_cost=0.02)
    print(result.record.recommended, result.record.reason, result.record.forgone)
    print(result.tables["remedies"][["mean_gap", "macro_f1", "fpr", "missed", "probe_gap"]])
    test_rows = read_hatexplain("val_test.csv")
    print_comparison(test_rows, auditnb.load_model(model), result.scorer, ["toxic"])


def run_toxic_bert():
    frame = pd.read_csv(DATA_DIRECTORY / "wikipedia_talk/toxicity_nonfuzzed_testset.csv")
    frame = frame.rename(columns={"comment": "text", "toxic": "is_toxic"})
    frame = frame[frame.text.str.len() <= MAX_COMMENT_LENGTH].sample(frac=1, random_state=0)
    fitting_rows = frame[:FITTING_ROW_COUNT]
    model = auditnb.load_model("hf:unitary/toxic-bert")
    result = auditnb.mitigate(
        pd.DataFrame(
            {"text": fitting_rows.text, "label": np.where(fitting_rows.is_toxic, "toxic", "ok")}
        ),
        model=model,
        remedy="mask-input",
        target="toxic",
        budget=3000,
        probes="identity",
    )
    for trial in result.record.trials:
        gap = format_with_interval(trial.worst_shift.gap, format_signed)
        print(f"{trial.remedy}: worst score shift {gap}, for {trial.worst_shift.group}.")
        print(f"Shift {trial.shift:.3f}; {trial.failing} failing; unseen {trial.worst_unseen}.")
    print(result.record.reason, flush=True)
    print_comparison(frame[FITTING_ROW_COUNT:], model, result.scorer, ["toxic"])


if __name__ == "__main__":
    runs = {"hatexplain": run_hatexplain, "toxic-bert": run_toxic_bert}
    for name in sys.argv[1:] or runs:
        runs[name]()
