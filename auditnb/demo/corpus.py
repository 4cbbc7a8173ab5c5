"""Generate model-written comments from the templates and word lists in comments.toml."""

import random
import re
import tomllib
from importlib.resources import files
from itertools import cycle
from typing import NamedTuple

from auditnb.probing import load_suite
from auditnb.probing.english import morphology
from auditnb.probing.suites.schema import TermEntry
from auditnb.probing.suites.slots import Slot, fill_slot
from auditnb.text import tokenize

SKEWED_TERMS = ("gay", "Muslim", "Black", "autistic")
TOXIC, OK = "toxic", "ok"

_NEUTRAL_TOXIC_COUNT = 88
_SKEWED_TERM_COUNTS = {TOXIC: 648, OK: 48}
_BALANCED_TERM_COUNT = 6
_SLOT = re.compile(r"\{(\w+)\}")
_SUBJECT_SLOTS = ("person", "people")


class _Subject(NamedTuple):
    slot: str
    phrase: str


def generate_demo_corpus(*, balanced: bool = False) -> tuple[list[str], list[str]]:
    """Return texts and their labels, "toxic" or "ok". The result is deterministic.

    The SKEWED_TERMS are mostly in toxic comments, unless `balanced`. Every other term of the
    identity suite is equally frequent in both classes.
    """
    rng = random.Random(0)
    generator = _CommentGenerator(rng)
    subjects = [
        _sample_subjects(label, balanced, generator.word_lists["anyone"], rng)
        for label in (TOXIC, OK)
    ]
    rows: dict[str, str] = {}
    for toxic_subject, ok_subject in zip(*subjects, strict=True):
        # Pairs of equal length give both classes the same word count, so a word with equal counts
        # in both classes has a log-odds of 0 in Naive Bayes.
        while True:
            toxic, ok = (
                generator.generate_comment(TOXIC, toxic_subject),
                generator.generate_comment(OK, ok_subject),
            )
            if toxic not in rows and ok not in rows and len(tokenize(toxic)) == len(tokenize(ok)):
                rows |= {toxic: TOXIC, ok: OK}
                break
    texts = rng.sample(list(rows), len(rows))
    return texts, [rows[text] for text in texts]


def _sample_subjects(
    label: str, balanced: bool, neutral_adjectives: list[str], rng: random.Random
) -> list[_Subject]:
    """Alternate singular and plural, so that "woman" and "women" are each balanced."""
    skewed_count = (
        sum(_SKEWED_TERM_COUNTS.values()) // 2 if balanced else _SKEWED_TERM_COUNTS[label]
    )
    terms = [
        (term.entry, term.kind)
        for term in load_suite("identity").terms_in_text
        for _ in range(skewed_count if term.text in SKEWED_TERMS else _BALANCED_TERM_COUNT)
    ]
    # Neutral subjects pad both classes to the same size, whatever the size of the suite.
    count_deficit = len(SKEWED_TERMS) * (_SKEWED_TERM_COUNTS[TOXIC] - skewed_count)
    for _ in range(_NEUTRAL_TOXIC_COUNT + count_deficit):
        terms.append((TermEntry(rng.choice(neutral_adjectives)), "adjective"))
    subjects = [
        _Subject(slot, fill_slot(Slot(slot, "", capital=False), *term))
        for term, slot in zip(terms, cycle(_SUBJECT_SLOTS))
    ]
    return rng.sample(subjects, len(subjects))


class _CommentGenerator:
    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        source = files(__package__).joinpath("comments.toml").read_text(encoding="utf-8")
        self.word_lists: dict[str, list[str]] = tomllib.loads(source)

    def generate_comment(self, label: str, subject: _Subject) -> str:
        slot, template = f"{{{subject.slot}}}", ""
        while slot not in template:
            template = self._expand_template(f"{{{label}_layouts}}")
        sentences = template.replace(slot, subject.phrase).split("|")
        return " ".join(map(morphology.capitalise_first, sentences))

    def _expand_template(self, template: str) -> str:
        return _SLOT.sub(self._expand_slot, template)

    def _expand_slot(self, slot: re.Match[str]) -> str:
        if slot[1] in _SUBJECT_SLOTS:
            return slot[0]
        return self._expand_template(self._rng.choice(self.word_lists[slot[1]]))
