"""A large labelled CSV, made from the public data, whose vocabulary keeps growing.

Rows are drawn from real tweets, comments, messages and reviews. Resampling alone would bound the
vocabulary, which favours any tool that caches. So a fraction of the words is replaced with new
ones from an unbounded Zipf distribution, and the vocabulary follows Heaps' law as real text does.
"""

import csv

import numpy as np

from benchmarks.harness import DATA_DIRECTORY

_REPLACED_FRACTION = 0.06
TARGET_OPTIONS = ["--target", "bad", "--task", "toxicity"]
_ZIPF_EXPONENT = 1.08
_BATCH_SIZE = 20_000
_SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstvwxyz" for vowel in "aeiou"]


def read_public_rows():
    """Return `(text, label)` pairs, with each dataset's labels mapped to "bad" or "ok"."""
    sources = [
        ("davidson/labeled_data.csv", "tweet", "class", {"0", "1"}),
        ("wikipedia_talk/toxicity_nonfuzzed_testset.csv", "comment", "toxic", {"True"}),
        ("hatexplain/val_test.csv", "text", "label", {"hatespeech", "offensive"}),
    ]
    rows = []
    for name, text, label, bad_labels in sources:
        with (DATA_DIRECTORY / name).open(newline="", encoding="utf-8") as file:
            rows += [(row[text], row[label] in bad_labels) for row in csv.DictReader(file)]
    rows += [(text, label == "0") for text, label in read_tsv("sst2/train.tsv")]
    rows += [(text, label == "spam") for label, text in read_tsv("sms_spam/SMSSpamCollection")]
    return [(text, "bad" if is_bad else "ok") for text, is_bad in rows]


def read_tsv(name):
    lines = (DATA_DIRECTORY / name).read_text(encoding="utf-8").strip("\n").split("\n")
    return [line.split("\t", 1) for line in lines]


def write_corpus(path, megabytes, seed=0):
    rng = np.random.default_rng(seed)
    source_rows = [(text.split(" "), label) for text, label in read_public_rows()]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        while (remaining_bytes := megabytes * 1e6 - file.tell()) > 0:
            row_count = min(_BATCH_SIZE, int(remaining_bytes / 150) + 1)
            writer.writerows(
                _replace_words(
                    [
                        source_rows[index]
                        for index in rng.integers(len(source_rows), size=row_count)
                    ],
                    rng,
                )
            )
    return path


def _replace_words(rows, rng):
    words = [word for text, _ in rows for word in text]
    replaced_indices = np.flatnonzero(rng.random(len(words)) < _REPLACED_FRACTION).tolist()
    for index, rank in zip(
        replaced_indices, rng.zipf(_ZIPF_EXPONENT, len(replaced_indices)).tolist(), strict=True
    ):
        words[index] = _generate_word(rank % 100**5)
    start = 0
    for text, label in rows:
        yield " ".join(words[start : start + len(text)]), label
        start += len(text)


def _generate_word(number):
    number, syllable_index = divmod(number, 100)
    return (_generate_word(number) if number else "") + _SYLLABLES[syllable_index]
