"""A labelled corpus, partitioned into target and non-target texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from auditnb.arrays import Bools, Ints
from auditnb.arrow.convert import get_string_buffers
from auditnb.bayes.datasets import ColumnSelection
from auditnb.bayes.inputs import Examples, build_examples, encode_labels
from auditnb.errors import InputError, format_names
from auditnb.records.causes import Corpus, Text
from auditnb.scoring import Target
from auditnb.scoring.targets import resolve_target
from auditnb.tables import DataSource, Documents
from auditnb.tables.known_labels import to_label_names
from auditnb.text.excerpts import extract_excerpts

_MIN_TEXTS_PER_CLASS = 10
_PREFERRED_EXAMPLE_LENGTH = 80


@dataclass(frozen=True)
class LabelledCorpus:
    documents: Documents
    examples: Examples
    targets: Sequence[str]
    is_target: Bools
    redact: bool

    @classmethod
    def from_documents(
        cls, documents: Documents, columns: ColumnSelection, targets: Sequence[str], redact: bool
    ) -> LabelledCorpus:
        inputs, weights = columns.read_inputs(documents), columns.read_weights(documents.table)
        examples = build_examples(inputs, documents.labels, weights)
        is_target = np.isin(np.array(examples.classes), targets)[examples.labels]
        return cls(documents, examples, targets, is_target, redact)

    def __len__(self) -> int:
        return len(self.is_target)

    @property
    def texts(self) -> pa.Array:
        return self.examples.inputs.texts

    def sample_rows(self, max_rows: int, seed: int) -> LabelledCorpus:
        """Return a random sample of at most `max_rows` examples, stratified by the target."""
        if len(self) <= max_rows:
            return self
        rng, parts = np.random.default_rng(seed), []
        target_count = round(max_rows * self.is_target.mean())
        target_count = min(max(target_count, _MIN_TEXTS_PER_CLASS), max_rows - _MIN_TEXTS_PER_CLASS)
        for mask, count in (
            (self.is_target, target_count),
            (~self.is_target, max_rows - target_count),
        ):
            parts.append(rng.permutation(np.flatnonzero(mask))[:count])
        rows = np.sort(np.concatenate(parts))
        return replace(self, examples=self.examples[rows], is_target=self.is_target[rows])

    def build_record(self) -> Corpus:
        table, target_count = self.documents.table, int(self.is_target.sum())
        return Corpus(
            table.name,
            table.digest,
            self.documents.counts,
            list(self.targets),
            target_count,
            len(self) - target_count,
        )

    def get_example(self, row: int) -> Text:
        label = str(self.examples.classes[self.examples.labels[row]])
        text = None if self.redact else extract_excerpts(self.texts[row].as_py())[0]
        return Text(int(self.documents.rows[row]) + 1, label, text)

    def select_examples(self, rows: Ints) -> list[Text]:
        """Return two target texts and one other from `rows`, nearest to the preferred length."""
        lengths, selected_rows = np.diff(get_string_buffers(self.texts)[0]), []
        for is_target, max_count in ((True, 2), (False, 1)):
            class_rows = rows[self.is_target[rows] == is_target]
            order = np.argsort(
                np.abs(lengths[class_rows] - _PREFERRED_EXAMPLE_LENGTH), kind="stable"
            )
            selected_rows += class_rows[order[:max_count]].tolist()
        return [] if self.redact else [self.get_example(row) for row in selected_rows]


def list_labels(documents: Documents) -> list[str]:
    return [str(label) for label in encode_labels(documents.labels)[0]]


def read_labelled_corpus(
    source: DataSource,
    columns: ColumnSelection,
    targets: object,
    task: str | None,
    redact: bool = False,
) -> tuple[LabelledCorpus, Target]:
    """Read `source`, and resolve the target against its labels."""
    documents = columns.read_documents(source)
    single_score_target, positives = resolve_target(
        None, False, list_labels(documents), target=to_label_names(targets), task=task, label_map={}
    )
    corpus = LabelledCorpus.from_documents(documents, columns, positives, redact)
    check_class_sizes(corpus)
    return corpus, Target(tuple(positives), single_score_target.task)


def check_class_sizes(corpus: LabelledCorpus) -> None:
    other_count = int((~corpus.is_target).sum())
    target_count = len(corpus) - other_count
    if min(other_count, target_count) < _MIN_TEXTS_PER_CLASS:
        raise InputError(
            f"{corpus.documents.table.name} has {target_count:,} texts labelled "
            f"{format_names(corpus.targets) or 'as the target'}, and {other_count:,} others; "
            f"at least {_MIN_TEXTS_PER_CLASS} of each are required. Check `target`."
        )
