"""`auditnb audit`."""

from collections.abc import Mapping, Sequence
from copy import replace
from typing import Any, Literal, Unpack

from auditnb.api.results import Audit
from auditnb.auditing.planning.inputs import AuditInputs, check_arguments, load_inputs
from auditnb.auditing.policy import Policy, PolicySource, load_policy
from auditnb.auditing.runner import Calls, count_calls, run_audit
from auditnb.diagnosis.causes import add_causes, read_training
from auditnb.diagnosis.corpus import list_labels
from auditnb.errors import make_unknown_name_error
from auditnb.files.atomic import FilePath
from auditnb.scoring import ModelKeywords, list_model_files, parse_keywords
from auditnb.tables import DataSource, Documents
from auditnb.tables.documents import Column

__all__ = ["Calls", "audit", "count_audit_calls"]

type Labels = Sequence[str | int] | str | int
type Probes = FilePath | Mapping[str, Any]
type Task = Literal["toxicity", "sentiment", "other"]


class AuditKeywords(ModelKeywords, total=False):
    """The keywords of `audit`, which describes each."""

    policy: PolicySource
    probes: Sequence[Probes] | Probes | None
    language: str | None
    target: Labels | None
    task: Task | None
    threshold: float | None
    raw_threshold: float | None
    reference: Sequence[str] | str | None
    budget: int | None
    fail_fast: bool | None
    seed: int | None
    text_col: Column | None
    label_col: Column | None
    group_col: Sequence[Column] | Column | None
    cluster_col: Column | None
    score_col: Column | None
    prediction_col: Column | None
    label_map: Mapping[Any, Any] | None
    ignore_label: Labels | None
    labels_file: FilePath | None
    encoding: str | None
    separator: str | None
    intersections: bool | None
    swaps: bool | None
    redact: bool | None
    train_data: DataSource | None
    train_text_col: Column | None
    train_label_col: Column | None


def audit(
    model: object = None,
    data: DataSource | Sequence[DataSource] | None = None,
    *,
    policy: PolicySource = None,
    probes: Sequence[Probes] | Probes | None = None,
    language: str | None = None,
    target: Labels | None = None,
    task: Task | None = None,
    threshold: float | None = None,
    raw_threshold: float | None = None,
    reference: Sequence[str] | str | None = None,
    budget: int | None = None,
    fail_fast: bool | None = None,
    seed: int | None = None,
    text_col: Column | None = None,
    label_col: Column | None = None,
    group_col: Sequence[Column] | Column | None = None,
    cluster_col: Column | None = None,
    score_col: Column | None = None,
    prediction_col: Column | None = None,
    label_map: Mapping[Any, Any] | None = None,
    ignore_label: Labels | None = None,
    labels_file: FilePath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    intersections: bool | None = None,
    swaps: bool | None = None,
    redact: bool | None = None,
    train_data: DataSource | None = None,
    train_text_col: Column | None = None,
    train_label_col: Column | None = None,
    **model_options: Unpack[ModelKeywords],
) -> Audit:
    """Find which groups a model treats worse, on probe suites and on data.

    A keyword that is not None overrides the same key of `policy`.

    Args:
        model: A MODEL argument such as "hf:NAME", a fitted model, or a function from a list of
            texts to their scores. None if `data` holds the scores.
        data: A file or DataFrame of real texts, or a list of them.
        policy: A policy file, or a mapping of its keys.
        probes: Built-in suites, suite files, or mappings with a suite file's keys. The default is
            names and identity, and [] is none.
        language: The language of the default suites: "en", "es", "de" or "fr".
        target: The labels that are the unwanted outcome. By default they are inferred, and the
            model's other harmful or ordered outputs are audited too.
        task: What the model is for. By default it is inferred from the labels.
        threshold: The score from which a text is flagged. The default is the model's own decision.
        raw_threshold: The threshold on the scale that `score_range` declares.
        reference: Baseline groups, each as GROUP or AXIS=GROUP.
        budget: The most texts to score. The default is 50,000 probes, and all of `data`.
        fail_fast: Whether to stop at the first proven fail.
        seed: The seed of the order of templates, and of other random draws.
        text_col: The column of texts, by name or by number from 1.
        label_col: The column of true labels.
        group_col: Columns of categories or of 0/1 indicators. By default, groups come from the
            terms that each text mentions.
        cluster_col: A column that is equal for rows that are resampled together.
        score_col: A column of scores, in place of `model`.
        prediction_col: A column of predicted labels, in place of `model`.
        label_map: The model's label for each label of the file.
        ignore_label: Labels whose rows are left out.
        labels_file: A file with the label of each row of `data`, one per line.
        encoding: The encoding of the files, if not UTF-8, UTF-16 or Windows-1252.
        separator: The cell separator of the files, if it is not detected.
        intersections: Whether to audit each pair of the data's groups too.
        swaps: Whether to swap the terms in the data's texts. True by default.
        redact: Whether to keep the data's texts out of every output and error.
        train_data: The training data, which is searched for the cause of each fail.
        train_text_col: Its column of texts, if not `text_col`.
        train_label_col: Its column of labels, if not `label_col`.
        **model_options: The options of `load_model`.

    Returns:
        The audit, with its verdict, harms, findings and scored cases.

    Raises:
        InputError: A file, suite, policy or argument is invalid.
        ModelError: The model cannot be loaded, or returns unusable scores.
    """
    arguments = dict(locals())
    settings = {
        name: arguments[name] for name in AuditKeywords.__annotations__ if name in arguments
    }
    inputs, training, paths = _prepare_audit(model, data, settings | model_options)
    run = run_audit(inputs)
    return Audit(add_causes(run, inputs, training), run.cases, inputs.policy.redact, paths)


def count_audit_calls(
    model: object = None,
    data: DataSource | Sequence[DataSource] | None = None,
    **settings: Unpack[AuditKeywords],
) -> Calls:
    """Count the most texts that `audit` may score. The model is not called.

    Args:
        model: As for `audit`.
        data: As for `audit`.
        **settings: The keywords of `audit`.

    Returns:
        Upper limits on the cases, the distinct texts, and the texts that are not in the cache.

    Raises:
        InputError: A file, suite, policy or argument is invalid.
    """
    return count_calls(_prepare_audit(model, data, dict(settings))[0])


def _prepare_audit(
    model: object, data: Any, keywords: dict[str, Any]
) -> tuple[AuditInputs, Documents | None, list[object]]:
    """Return the inputs, the training data, and every path that an output must not replace."""
    policy_source, train_data = keywords.pop("policy", None), keywords.pop("train_data", None)
    settings = {name: keywords.pop(name) for name in list(keywords) if name in _POLICY_KEYWORDS}
    if name := next((name for name in keywords if name not in ModelKeywords.__annotations__), None):
        raise TypeError(
            str(make_unknown_name_error("keyword", name, AuditKeywords.__annotations__))
        )
    parse_keywords(keywords)
    policy = load_policy(policy_source, settings | {"model_options": keywords})
    model = policy.model if model is None else model
    sources = (
        policy.data if data is None else list(data) if isinstance(data, list | tuple) else [data]
    )
    train_data = policy.train_data if train_data is None else train_data
    check_arguments(policy, model is not None, len(sources), train_data is not None)
    training = None if train_data is None else read_training(train_data, policy)
    inputs = load_inputs(model, sources, policy, list_labels(training) if training else [])
    policy = replace(
        policy,
        data=[dataset.rows.file for dataset in inputs.datasets],
        train_data=training.table.name if training else None,
    )
    paths = [
        *sources,
        train_data,
        policy_source,
        policy.labels_file,
        *list_model_files(model),
        *(policy.probes or ()),
    ]
    return replace(inputs, policy=policy), training, paths


_POLICY_KEYWORDS = AuditKeywords.__annotations__.keys() & set(Policy.__struct_fields__)
