"""The baseline audit: scores from scikit-learn, and group rates from Fairlearn.

python fairlearn_audit.py MODEL SENTENCES RESAMPLES
"""

import pickle
import sys
from pathlib import Path

import pandas as pd
from fairlearn.metrics import MetricFrame, false_negative_rate, false_positive_rate


def compute_group_rates(labels, flagged, groups, resample_count):
    frame = MetricFrame(
        metrics={"fpr": false_positive_rate, "fnr": false_negative_rate},
        y_true=labels,
        y_pred=flagged,
        sensitive_features=groups,
        n_boot=resample_count,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    return frame.by_group, frame.by_group_ci


def main(model_path, sentences_path, resample_count):
    cases = pd.read_csv(sentences_path)
    cases["flagged"] = pickle.loads(Path(model_path).read_bytes()).predict(cases["text"]) == "bad"
    for axis in cases.columns.drop(["text", "toxic", "flagged"]):
        axis_cases = cases.dropna(subset=axis)
        print(
            compute_group_rates(
                axis_cases["toxic"], axis_cases["flagged"], axis_cases[axis], int(resample_count)
            )
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
