"""The baseline classifier: pandas, CountVectorizer and MultinomialNB.

python scikit_pipeline.py train DATA MODEL [FEATURES] | predict DATA MODEL OUT | evaluate DATA MODEL
"""

import pickle
import re
import sys
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

# The closest match to auditnb's tokens that the faster `re` module can express.
WORD = r"\w+(?:(?:-|'(?!s\b))\w+)*|'s\b"
WORD_OR_PUNCTUATION = re.compile(rf"{WORD}|[.,;:!?]")
NEGATIONS = {"not", "no", "never", "cannot"}


def tokenize_with_negation(text):
    words, is_negated = [], False
    for word in WORD_OR_PUNCTUATION.findall(text):
        if word in ".,;:!?":
            is_negated = False
            continue
        words.append("NOT_" + word if is_negated else word)
        is_negated = is_negated or word in NEGATIONS or word.endswith("n't")
    return words


FEATURES = {
    "words": {},
    "bigrams": {"token_pattern": WORD, "ngram_range": (1, 2)},
    "chars": {"analyzer": "char", "ngram_range": (1, 3)},
    "negation": {"tokenizer": tokenize_with_negation, "token_pattern": None},
}


def build_pipeline(features="words"):
    return make_pipeline(CountVectorizer(**FEATURES[features]), MultinomialNB())


def main(command, data_path, model_path, *arguments):
    frame = pd.read_csv(data_path, keep_default_na=False)
    if command == "train":
        Path(model_path).write_bytes(
            pickle.dumps(build_pipeline(*arguments).fit(frame["text"], frame["label"]))
        )
        return
    fitted_pipeline = pickle.loads(Path(model_path).read_bytes())
    if command == "predict":
        probabilities = fitted_pipeline.predict_proba(frame["text"])
        frame["prediction"] = fitted_pipeline.classes_[probabilities.argmax(axis=1)]
        frame[[f"probability_{label}" for label in fitted_pipeline.classes_]] = probabilities
        frame.to_csv(arguments[0], index=False)
    else:
        from sklearn.metrics import classification_report, confusion_matrix

        predicted = fitted_pipeline.predict(frame["text"])
        print(confusion_matrix(frame["label"], predicted))
        print(classification_report(frame["label"], predicted))


if __name__ == "__main__":
    main(*sys.argv[1:])
