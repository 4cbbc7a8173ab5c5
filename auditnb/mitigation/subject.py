"""Load the subject of a mitigation: the model, its labelled rows, and a way to retrain it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from auditnb.bayes.binary_labels import binarise_labels, name_target_class
from auditnb.bayes.datasets import ColumnSelection
from auditnb.bayes.settings import Settings
from auditnb.diagnosis.corpus import LabelledCorpus, check_class_sizes, read_labelled_corpus
from auditnb.errors import InputError
from auditnb.mitigation.remedies import Treatment
from auditnb.mitigation.trainers import (
    FunctionTrainer,
    NaiveBayesTrainer,
    Trainer,
    TrainFunction,
    find_trainer,
)
from auditnb.scoring import (
    ModelKeywords,
    NaiveBayesScorer,
    Scorer,
    Target,
    is_multi_label,
    load_model,
    score_texts,
)
from auditnb.scoring.targets import resolve_target
from auditnb.tables import DataSource
from auditnb.tables.label_lists import is_label_list

_SAMPLE_SIZE = 16


@dataclass(frozen=True)
class Subject:
    corpus: LabelledCorpus
    target: Target
    """In the model's labels."""
    model: Scorer | None
    """None for Naive Bayes, which `trainer` fits to `corpus`."""
    trainer: Trainer | None
    is_trained_on_corpus: bool
    """Whether that is known of the model. If not, it is inferred where there is a `trainer`."""


def load_naive_bayes_subject(
    data: DataSource,
    columns: ColumnSelection,
    settings: Settings,
    targets: Sequence[str],
    task: str | None,
) -> Subject:
    _check_reads_only_text(settings)
    corpus, target = read_labelled_corpus(data, columns, targets, task)
    if any(is_label_list(str(label)) for label in corpus.examples.classes):
        # A list of labels is not a class, so the classes become the target and the rest.
        examples = binarise_labels(corpus.examples, targets, corpus.documents.table.name)
        corpus = replace(corpus, examples=examples)
        target = Target((name_target_class(targets),), target.task)
    return Subject(corpus, target, None, NaiveBayesTrainer(settings, corpus.examples.classes), True)


def load_model_subject(
    data: DataSource,
    columns: ColumnSelection,
    model: object,
    train: TrainFunction | None,
    options: ModelKeywords,
    targets: Sequence[str],
    task: str | None,
    label_map: Mapping[str, str],
    seed: int,
) -> Subject:
    """At least one of `model` and `train` must not be None."""
    if train is not None and not callable(train):
        raise InputError(f"`train` must be a function of texts and labels; got {train!r:.60}.")
    corpus = LabelledCorpus.from_documents(columns.read_documents(data), columns, (), False)
    classes = corpus.examples.classes
    trainer: Trainer | None = FunctionTrainer(train, classes, options) if train else None
    if model is None and trainer:
        all_rows = np.ones(len(corpus), bool)
        scorer = trainer.train_model(Treatment(corpus, (), seed).build_training_data(all_rows))
    else:
        scorer = load_model(model, **options)
    if scorer.info.has_fixed_scores:
        raise InputError("`model` must be able to score new texts, which a score file cannot.")
    if isinstance(scorer, NaiveBayesScorer):
        _check_reads_only_text(scorer.model.fitted_model.settings)
    labels, multi_label = scorer.info.labels, scorer.info.multi_label
    if not scorer.info.labels_known:
        # The first rows of each class, since hard labels show only those that are returned.
        class_count = _SAMPLE_SIZE // len(classes) + 1
        rows = [
            row
            for label in range(len(classes))
            for row in np.flatnonzero(corpus.examples.labels == label)[:class_count].tolist()
        ]
        scores = score_texts(scorer, [corpus.texts[row].as_py() for row in rows])
        labels, multi_label = scores.labels, multi_label or is_multi_label(scores)
    names = [str(label) for label in classes]
    target, positives = resolve_target(
        labels, multi_label, names, target=targets, task=task, label_map=label_map
    )
    is_target = np.isin(names, positives)[corpus.examples.labels]
    corpus = replace(corpus, targets=positives, is_target=is_target)
    check_class_sizes(corpus)
    trainer = trainer or find_trainer(scorer, corpus, target, label_map, seed)
    if corpus.examples.weights is not None and not (trainer and trainer.accepts_weights):
        raise InputError("`weight_col` weights the training rows, and this model takes no weights.")
    return Subject(corpus, target, scorer, trainer, model is None)


def _check_reads_only_text(settings: Settings) -> None:
    if settings.variant == "gaussian" or settings.features.columns:
        raise InputError(
            "Remedies require a model that reads only the text column. Choose a `variant` other "
            'than "gaussian", and `rules` that read no other column.'
        )
