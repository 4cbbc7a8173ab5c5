"""Validate an audit's arguments, and load its model, suites and data."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from auditnb.auditing.planning.dataset import Dataset, read_dataset
from auditnb.auditing.policy import Policy
from auditnb.errors import InputError
from auditnb.probing import Suite, load_suites
from auditnb.records.audit import DATA
from auditnb.scoring import NaiveBayesScorer, Scorer, load_model
from auditnb.tables import DataSource

_DATA_SETTINGS = (
    "group_col",
    "cluster_col",
    "score_col",
    "prediction_col",
    "labels_file",
    "intersections",
)
_READER_SETTINGS = ("text_col", "label_col", "label_map", "ignore_label", "encoding", "separator")
_TRAINING_SETTINGS = ("train_text_col", "train_label_col")


@dataclass(frozen=True)
class AuditInputs:
    policy: Policy
    scorer: Scorer | None
    """None if the data holds the scores."""
    suites: Sequence[Suite]
    """The suites whose templates are scored."""
    term_suites: Sequence[Suite] = ()
    """The suites whose terms are searched for in the data."""
    datasets: Sequence[Dataset] = ()
    training_labels: Sequence[str] = ()


def check_arguments(policy: Policy, has_model: bool, data_count: int, has_training: bool) -> None:
    """Refuse settings that conflict or would have no effect, before any of the user's code runs."""
    unusable = [] if data_count else [*_DATA_SETTINGS, *(() if has_training else _READER_SETTINGS)]
    if name := _find_changed_setting(policy, unusable):
        raise InputError(f"`{name}` applies to a file of texts, so it needs `data`.")
    if not has_training and (name := _find_changed_setting(policy, _TRAINING_SETTINGS)):
        raise InputError(f"`{name}` names a column, so it needs `train_data`.")
    if policy.score_col is not None and policy.prediction_col is not None:
        raise InputError("Give `score_col` or `prediction_col`, not both.")
    has_column = policy.score_col is not None or policy.prediction_col is not None
    if has_model and has_column:
        raise InputError("Give a model, or a column of its scores or predictions, but not both.")
    if not has_model and not has_column:
        raise InputError("Give a MODEL to audit, or `data` with `score_col` or `prediction_col`.")
    if has_model and not data_count and policy.probes == []:
        raise InputError("With no probes and no `data` there is nothing to audit.")
    if policy.labels_file is not None and data_count > 1:
        raise InputError("`labels_file` holds the labels of one file, so it needs a single `data`.")
    if policy.prediction_col is not None and policy.score_threshold is not None:
        raise InputError(
            "A threshold has no effect on the labels in `prediction_col`. Use `score_col`."
        )
    if has_column and policy.group_col and (policy.probes or policy.language):
        raise InputError("`probes` and `language` need a model, or groups from the texts' terms.")
    usable_options = ("score_range",) if policy.score_col is not None else ()
    if has_column and (
        name := next((key for key in policy.model_options if key not in usable_options), None)
    ):
        raise InputError(f"`{name}` is an option of a model, and has no effect on this column.")


def load_inputs(
    model: object,
    sources: Sequence[DataSource],
    policy: Policy,
    training_labels: Sequence[str] = (),
) -> AuditInputs:
    needs_suites = model is not None or not policy.group_col
    term_suites = load_suites(policy.probes or (), policy.language) if needs_suites else []
    scorer = None if model is None else load_model(model, **policy.model_options)
    preferred = (
        scorer.model.fitted_model.training_columns if isinstance(scorer, NaiveBayesScorer) else {}
    )
    datasets = [read_dataset(source, policy, term_suites, preferred) for source in sources]
    suites = [] if scorer is None or policy.probes == [] else term_suites
    return AuditInputs(
        policy, scorer, suites, term_suites, _name_sources(datasets), training_labels
    )


def _find_changed_setting(policy: Policy, names: Sequence[str]) -> str | None:
    default = Policy()
    return next((name for name in names if getattr(policy, name) != getattr(default, name)), None)


def _name_sources(datasets: list[Dataset]) -> list[Dataset]:
    """Name each of several files "data:FILE". A repeated file name gets a number."""
    if len(datasets) < 2:
        return datasets
    occurrences: Counter[str] = Counter()
    named = []
    for dataset in datasets:
        file = dataset.rows.file
        occurrences[file] += 1
        suffix = f" ({occurrences[file]})" if occurrences[file] > 1 else ""
        named.append(replace(dataset, rows=replace(dataset.rows, source=f"{DATA}:{file}{suffix}")))
    return named
