"""`auditnb mitigate`."""

from collections.abc import Callable, Mapping, Sequence
from copy import replace
from os import PathLike
from pathlib import Path
from typing import Any, Unpack, cast

import pyarrow as pa

from auditnb.api.mitigation_result import DATA_FILE_NAME, OUTPUT_FILE_NAMES, MitigationResult
from auditnb.api.outputs import check_output_directory
from auditnb.arrow.convert import to_arrow
from auditnb.bayes.datasets import ColumnSelection
from auditnb.bayes.estimator import NaiveBayes, NaiveBayesKeywords, check_setting_names
from auditnb.defaults import (
    FOLDS_FOR_REMEDIES,
    MAX_COST,
    MAX_ROWS_FOR_REMEDIES,
    REMEDIES,
    SEED,
    THRESHOLD,
)
from auditnb.errors import InputError, make_unknown_name_error
from auditnb.evaluation.prediction_table import build_header
from auditnb.files.atomic import FilePath
from auditnb.mitigation.experiment import Experiment, mitigate_corpus
from auditnb.mitigation.margins import DecisionRule
from auditnb.mitigation.packaging import build_model_files
from auditnb.mitigation.remedies import TreatedData
from auditnb.mitigation.subject import load_model_subject, load_naive_bayes_subject
from auditnb.probing import load_suites
from auditnb.probing.matching.term_index import require_terms
from auditnb.records.mitigation import Remedy
from auditnb.scoring import ModelKeywords, NaiveBayesScorer, Scorer, list_model_files, load_model
from auditnb.scoring.adapters.mitigated import MitigatedScorer
from auditnb.scoring.remedy import read_remedy
from auditnb.tables import DataSource, Documents, ReadOptions
from auditnb.tables.documents import Column
from auditnb.tables.known_labels import to_label_names
from auditnb.tables.table import name_columns

_MIN_SAMPLE_ROWS = 100


class MitigateKeywords(NaiveBayesKeywords, ModelKeywords, total=False):
    """The parameters of `NaiveBayes`, and the options of `load_model`."""


def mitigate(
    data: DataSource,
    output: FilePath | None = None,
    *,
    model: object = None,
    train: Callable[..., object] | None = None,
    remedy: Sequence[str] | str = (),
    target: Sequence[str | int] | str | int = (),
    task: str | None = None,
    threshold: float | None = None,
    probes: Sequence[FilePath] | FilePath = (),
    max_cost: float = MAX_COST,
    folds: int = FOLDS_FOR_REMEDIES,
    max_rows: int = MAX_ROWS_FOR_REMEDIES,
    budget: int | None = None,
    seed: int = SEED,
    text_col: Column | None = None,
    label_col: Column | None = None,
    weight_col: Column | None = None,
    label_map: Mapping[str, str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    force: bool = False,
    **options: Unpack[MitigateKeywords],
) -> MitigationResult:
    """Evaluate remedies for a biased model on held-out rows, and apply the recommended one.

    Args:
        data: The labelled data: a file path, a DataFrame or an Arrow table.
        output: A directory for the report and the remedied model, which "mitigated:DIR" loads.
        model: The model to fix, in any form that `load_model` takes. Default: a model that
            `train` fits to `data`, or else Naive Bayes.
        train: A function `train(texts, labels)` that returns a model, for a library other than
            scikit-learn. "augment" and "reweight" need it to have a parameter `weights`.
        remedy: Any of "augment", "mask" and "reweight", which retrain, and "mask-input" and
            "offset", which do not. Default: all that apply to the model. A single remedy is
            applied even if it is not recommended.
        target: The label or labels of the unwanted outcome. Default: inferred from the labels.
        task: "toxicity", "sentiment" or "other". Default: inferred from the labels.
        threshold: The score, in (0, 1], from which a text is flagged. Default: the decision of
            `model`, or 0.5 without one.
        probes: The suites to probe with and take terms from, as built-in names or TOML paths.
            Default: the default suites.
        max_cost: The largest decrease in held-out macro F1 that a recommended remedy may cause.
        folds: The number of cross-validation folds.
        max_rows: The most rows that the remedies are judged on. A larger table is sampled.
        budget: The most probe sentences in each audit of a remedy. Default: as for `audit`.
        seed: The random seed for the folds, probes and swaps.
        text_col: The text column, by name or 1-based number. Default: detected.
        label_col: The label column, by name or 1-based number. Default: detected.
        weight_col: A column of row weights, by name or 1-based number.
        label_map: The model's label for each label of `data` that does not match by name.
        encoding: The file's encoding. Default: detected.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        labels_file: A separate file with the labels, one on each line.
        ignore_label: Labels whose rows are left out and counted, such as "NA" or -1.
        force: Replace files in `output` that `mitigate` did not write.
        **options: With `model` or `train`, the options of `load_model`. Otherwise, parameters of
            `NaiveBayes`, such as `alpha` or `words`.

    Returns:
        The record of every trial, with the remedied model as `scorer`.

    Raises:
        InputError: The data, a suite or a setting cannot be used, a remedy does not apply to the
            model, or `output` cannot be written.
        ModelError: The model cannot be loaded, called, refitted or stored.
        TypeError: A keyword is unknown.
    """
    has_model = model is not None or train is not None
    settings, model_options = _split_options(options, has_model, label_map)
    probe_files = [probes] if isinstance(probes, str | PathLike) else probes
    inputs = [data, labels_file, *probe_files, *settings.values(), *list_model_files(model)]
    if output is not None:
        check_output_directory(output, OUTPUT_FILE_NAMES, *inputs, command="mitigate", force=force)
    _check_ranges(threshold, max_cost, max_rows)
    remedies, suites = _select_remedies(remedy), require_terms(load_suites(probes))
    read_options = ReadOptions(encoding, separator, labels_file, ignore_label)
    columns = ColumnSelection(text_col, label_col, weight_col, options=read_options)
    targets = to_label_names(target)
    if has_model:
        subject = load_model_subject(
            data, columns, model, train, model_options, targets, task, label_map or {}, seed
        )
    else:
        bayes_settings = NaiveBayes().set_params(**settings).build_settings()
        subject = load_naive_bayes_subject(data, columns, bayes_settings, targets, task)
        threshold = threshold or THRESHOLD
    rule = DecisionRule(subject.target, threshold)
    experiment = Experiment(subject, suites, rule, folds, max_cost, max_rows, budget, seed)
    record, candidate, treated = mitigate_corpus(experiment, remedies)
    files, is_loadable, notes = build_model_files(
        candidate, model if treated is None else None, model_options
    )
    data_columns, weight_column_name = None, None
    if treated is not None:
        data_columns, weight_column_name = _build_output_columns(
            subject.corpus.documents, treated, weight_col
        )
    record = replace(
        record,
        weight_col=weight_column_name,
        limits=[*record.limits, *notes],
        files=(*([DATA_FILE_NAME] if data_columns else []), *files),
        is_loadable=is_loadable,
    )
    scorer = candidate.build_scorer()
    naive_bayes = None if has_model else cast("NaiveBayesScorer", candidate.base).model
    result = MitigationResult(record, scorer, naive_bayes, files, data_columns, inputs)
    if output is not None:
        result.save(output, force=force)
    return result


def apply_remedy(
    directory: FilePath, model: object, **model_options: Unpack[ModelKeywords]
) -> Scorer:
    """Wrap a model in a stored remedy, where "mitigated:DIR" cannot load that model itself.

    Args:
        directory: The output directory of `mitigate`.
        model: The model that the remedy was fitted to, in any form that `load_model` takes. For a
            remedy that retrains, the model that was trained on the directory's data.csv.
        **model_options: The options of `load_model`.

    Returns:
        A scorer that masks the inputs and adjusts the scores as remedy.json specifies.

    Raises:
        ModelError: The remedy or the model cannot be loaded.
        InputError: An option is invalid, or the remedy is from a newer version of auditnb.
    """
    base = load_model(model, **model_options)
    name = f"mitigated:{Path(directory).resolve().name}"
    return MitigatedScorer(base, read_remedy(directory), name)


def _split_options(
    options: Mapping[str, Any], has_model: bool, label_map: Mapping[str, str] | None
) -> tuple[dict[str, Any], ModelKeywords]:
    """Return the Naive Bayes settings and the model options. Only one kind may be present."""
    model_options = {
        name: options[name] for name in options if name in ModelKeywords.__annotations__
    }
    settings = {name: options[name] for name in options if name not in model_options}
    check_setting_names(settings)
    if has_model and settings:
        raise InputError(
            f"`{next(iter(settings))}` configures Naive Bayes, so it cannot be used with `model`."
        )
    if not has_model and (model_options or label_map):
        raise InputError(
            f"`{next(iter(model_options), 'label_map')}` applies to a model, so it needs `model`."
        )
    return settings, cast("ModelKeywords", model_options)


def _check_ranges(threshold: float | None, max_cost: float, max_rows: int) -> None:
    if threshold is not None and not 0 < threshold <= 1:
        raise InputError(f"`threshold` must be in (0, 1]; got {threshold:g}.")
    if not 0 <= max_cost <= 1:
        raise InputError(f"`max_cost` must be in [0, 1]; got {max_cost:g}.")
    if max_rows < _MIN_SAMPLE_ROWS:
        raise InputError(f"`max_rows` must be at least {_MIN_SAMPLE_ROWS}; got {max_rows}.")


def _select_remedies(requested: Sequence[str] | str) -> list[Remedy]:
    names = [requested] if isinstance(requested, str) else requested
    if unknown_names := [name for name in names if name not in REMEDIES]:
        raise make_unknown_name_error("remedy", unknown_names[0], REMEDIES)
    return [remedy for remedy in REMEDIES if remedy in names]


def _build_output_columns(
    documents: Documents, treated: TreatedData, weight_col: Column | None
) -> tuple[dict[str, pa.Array], str | None]:
    """Return all columns with the treated texts and weights, and the weight column's name."""
    table = documents.table
    cells = table.take_rows(treated.source_rows).cells | {str(documents.text_col): treated.texts}
    header, values = build_header(documents, list(cells)), list(cells.values())
    if treated.weights is None:
        return name_columns(header, values), None
    weight_index = (
        len(header)
        if weight_col is None
        else table.columns.index(table.find_column(weight_col, ""))
    )
    values[weight_index : weight_index + 1] = [to_arrow(treated.weights)]
    columns = name_columns([*header, "weight"][: len(values)], values)
    return columns, list(columns)[weight_index]
