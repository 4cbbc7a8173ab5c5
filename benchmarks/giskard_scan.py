"""Print the seconds that Giskard's scan takes: python giskard_scan.py TRAIN.csv TEST.csv.

Giskard 2.19 needs Python 3.11 and pandas 2, so this runs in an environment of its own.
"""

import os
import sys
import time

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline


def read_posts(path):
    """Return the texts of a HateXplain file, each labelled "normal" or "toxic"."""
    frame = pd.read_csv(path)[["text", "label"]]
    return frame.assign(label=frame.label.where(frame.label == "normal", "toxic"))


def fit_model(posts):
    model = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression(max_iter=1000))
    return model.fit(posts.text, posts.label)


def main():
    os.environ["GSK_DISABLE_ANALYTICS"] = "True"
    import giskard

    training, test = map(read_posts, sys.argv[1:])
    model = fit_model(training)
    start = time.perf_counter()
    giskard.scan(
        giskard.Model(
            lambda frame: model.predict_proba(frame.text),
            "classification",
            feature_names=["text"],
            classification_labels=model.classes_,
        ),
        giskard.Dataset(test, target="label", column_types={"text": "text"}),
        verbose=False,
        raise_exceptions=True,
    )
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main()
