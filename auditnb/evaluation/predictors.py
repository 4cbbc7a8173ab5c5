"""Predictors, which give each row a label: a model, a score column or a prediction column."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from auditnb.arrays import Ints
from auditnb.bayes.datasets import ColumnSelection
from auditnb.bayes.limits import check_class_count
from auditnb.errors import InputError, format_names
from auditnb.parallel import map_in_order
from auditnb.scoring import (
    ModelKeywords,
    NaiveBayesScorer,
    Scorer,
    Scores,
    ScoringSession,
    load_models,
    parse_keywords,
)
from auditnb.scoring.score_columns import (
    NO_ANSWER,
    ScoreRange,
    encode_prediction_column,
    read_score_column,
)
from auditnb.tables import Documents, normalise_label
from auditnb.tables.documents import Column, Need


@dataclass(frozen=True)
class HardLabels:
    """The contents of a prediction column."""

    labels: tuple[str, ...]
    indices: Ints
    """An index into `labels` for each row, or NO_ANSWER."""


type Output = Scores | HardLabels


class Predictor:
    """The interface of a predictor, with the defaults of a column."""

    name: str
    labels: tuple[str, ...] | None = None
    """The labels, if they are known before any row is read."""
    multi_label = False
    threshold: float | None = None
    is_thread_safe = False

    def predict_block(self, documents: Documents) -> Output:
        raise NotImplementedError

    def finish_scoring(self) -> None:
        """Release what was kept for resuming. It is called after the last block."""

    def list_notes(self) -> list[str]:
        return []


class ModelPredictor(Predictor):
    def __init__(self, scorer: Scorer, selection: ColumnSelection) -> None:
        info = scorer.info
        self.name, self.labels = info.name, info.labels
        self.multi_label, self.threshold = info.multi_label, info.threshold
        self.bayes_scorer = scorer if isinstance(scorer, NaiveBayesScorer) else None
        self.selection = selection
        if self.bayes_scorer:
            self.selection = selection.adapt_to_model(self.bayes_scorer.model.fitted_model)
            self.is_thread_safe = True
        self._session = ScoringSession(scorer)
        self._truncated_count = 0

    def predict_block(self, documents: Documents) -> Scores:
        if self.bayes_scorer:
            inputs = self.selection.read_inputs(documents)
            size = self.bayes_scorer.batch_size or len(inputs)
            batches = (inputs[start : start + size] for start in range(0, len(inputs), size))
            values = np.concatenate(list(map(self.bayes_scorer.predict_probabilities, batches)))
            return Scores(self.labels, values, np.zeros(len(values), bool))
        scores = self._session.score(documents.texts)
        self._truncated_count += int(scores.truncated.sum())
        return scores

    def finish_scoring(self) -> None:
        self._session.finish_scoring()

    def list_notes(self) -> list[str]:
        notes = list(self._session.notes)
        if self._truncated_count:
            notes.append(f"Texts truncated to the limit of {self.name}: {self._truncated_count:,}.")
        return notes


class ScoreColumn(Predictor):
    def __init__(self, column: Column, score_range: ScoreRange | None) -> None:
        self.name = f'column "{column}"'
        self._column, self._score_range = column, score_range

    def predict_block(self, documents: Documents) -> Scores:
        table = documents.table
        return read_score_column(
            table, table.find_column(self._column, "`score_col`"), self._score_range
        )


class PredictionColumn(Predictor):
    def __init__(self, column: Column) -> None:
        self.name, self._column = f'column "{column}"', column
        self._indices_by_key: dict[str, int] = {}
        self._seen_labels: list[str] = []

    def predict_block(self, documents: Documents) -> HardLabels:
        """The result's labels are those of all blocks so far, so earlier indices stay valid."""
        table = documents.table
        labels, codes = encode_prediction_column(
            table, table.find_column(self._column, "`prediction_col`")
        )
        indices = []
        for label in labels:
            index = self._indices_by_key.setdefault(normalise_label(label), len(self._seen_labels))
            if index == len(self._seen_labels):
                self._seen_labels.append(label)
            indices.append(index)
        check_class_count(len(self._seen_labels), "`prediction_col`")
        return HardLabels(tuple(self._seen_labels), np.array([*indices, NO_ANSWER])[codes])


def predict_blocks(
    predictors: Sequence[Predictor], blocks: Iterable[Documents]
) -> Iterator[tuple[Documents, list[Output]]]:
    """Yield each block with each predictor's output, or with no outputs if the block is empty."""

    def predict_block(block: Documents) -> tuple[Documents, list[Output]]:
        return block, [item.predict_block(block) for item in predictors if block.counts.used]

    is_thread_safe = all(predictor.is_thread_safe for predictor in predictors)
    yield from (map_in_order if is_thread_safe else map)(predict_block, blocks)
    # Not before the last block, so that an interrupted run can resume from all of its blocks.
    for predictor in predictors:
        predictor.finish_scoring()


def build_predictors(
    models: Sequence[object],
    model_options: ModelKeywords,
    score_cols: Sequence[Column],
    prediction_cols: Sequence[Column],
    selection: ColumnSelection,
) -> tuple[list[Predictor], ColumnSelection]:
    """Return the predictors, and the selection of the columns that any of them reads."""
    score_range = parse_keywords(model_options).score_range
    options = model_options.copy()
    if score_cols:
        options.pop("score_range", None)
    if options and not models:
        names = format_names(f"`{name}`" for name in options)
        raise InputError(f"No model is given, so these options have no effect: {names}.")
    loaded = [ModelPredictor(scorer, selection) for scorer in load_models(models, **options)]
    if score_cols and score_range and not all(model.bayes_scorer for model in loaded):
        raise InputError(
            "`score_range` is ambiguous: it could describe the model or the score column. Write "
            "the model's scores to the file with auditnb predict, and compare two columns."
        )
    reserved = [*score_cols, *prediction_cols]
    for model in loaded:
        reserved += [*model.selection.rule_cols, *(model.selection.number_cols or ())]
    texts: Need = "unused" if loaded else "optional"
    if any(model.selection.number_cols is None for model in loaded):
        texts = "required"
    # A column is preferred only if the models that recorded one for that role agree.
    pairs = {pair for model in loaded for pair in model.selection.preferred_columns.items()}
    roles = [role for role, _ in pairs]
    preferred = {role: name for role, name in pairs if roles.count(role) == 1}
    predictors = [
        *loaded,
        *(ScoreColumn(column, score_range) for column in score_cols),
        *map(PredictionColumn, prediction_cols),
    ]
    return predictors, replace(
        selection, reserved=reserved, texts=texts, preferred_columns=preferred
    )
