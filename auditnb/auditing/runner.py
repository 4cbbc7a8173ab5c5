"""An audit as a chain of functions: resolve the task, plan, score, analyse."""

from dataclasses import dataclass
from datetime import UTC, date, datetime

import numpy as np
from msgspec import Struct

from auditnb.auditing.analysis.record import Analysis, analyse_cases
from auditnb.auditing.analysis.thresholds import add_thresholds
from auditnb.auditing.decision.gate import apply_rules
from auditnb.auditing.planning.inputs import AuditInputs
from auditnb.auditing.planning.plan import plan_cases
from auditnb.auditing.planning.targets import (
    TargetScores,
    compute_all_target_scores,
    infer_task,
    resolve_targets,
)
from auditnb.auditing.rounds import Rounds
from auditnb.auditing.score_store import CachedScoreStore, CacheMissError, ScoreStore
from auditnb.auditing.scored_cases import ScoredCases
from auditnb.auditing.storage.reproduction import build_reproduction
from auditnb.defaults import THRESHOLD
from auditnb.errors import ModelError, format_names
from auditnb.probing import FLAG
from auditnb.probing.languages import describe_language_mismatch, list_contrasting_texts
from auditnb.probing.suites.expansion import design_suite, select_templates
from auditnb.records.audit import AuditRecord, Gate, Model
from auditnb.scoring import Scores, redact_texts
from auditnb.stats.mean_bounds import compute_row_maxima

_SAMPLE_SIZE = 8


class Calls(Struct, frozen=True):
    """The most that an audit may cost."""

    cases: int
    distinct_texts: int
    texts_to_score: int
    """The distinct texts that are not known to be in the cache."""


@dataclass(frozen=True)
class AuditRun:
    record: AuditRecord
    cases: ScoredCases
    training_targets: list[str]
    """The labels of the training data that are the target."""


def run_audit(inputs: AuditInputs) -> AuditRun:
    store = ScoreStore(inputs.scorer)
    with redact_texts(_map_row_numbers(inputs) if inputs.policy.redact else None):
        task = _resolve_task(inputs, store)
        rounds = Rounds(inputs, plan_cases(inputs, task, spent_calls=store.size), store)
        stopped_early = rounds.score_plan()
        _score_contrasting_texts(inputs, store)
        if store.session:
            store.session.finish_scoring()
    _check_scores_vary(store.scores)
    outputs = compute_all_target_scores(inputs, store.scores)
    cases = rounds.collect_cases(outputs)
    analysis = analyse_cases(
        cases,
        inputs.policy.reference,
        inputs.policy.redact,
        inputs.scorer.unseen if inputs.scorer else None,
        {suite.name for suite in inputs.suites if not suite.terms_in_text},
        rounds.collect_caches(outputs),
    )
    record = _build_record(inputs, cases, analysis, outputs, store, stopped_early)
    record = apply_rules(record, inputs.policy.rules, date.today())
    return AuditRun(add_thresholds(record, cases), cases, outputs.resolution.training_targets)


def count_calls(inputs: AuditInputs) -> Calls:
    """Follow the rounds as far as the cache allows, and assume that the rest costs its maximum."""
    if inputs.scorer is None:
        return Calls(sum(len(dataset.label_codes) for dataset in inputs.datasets), 0, 0)
    store = CachedScoreStore(inputs.scorer)
    sample_size = 0
    tasks: list[str] = [inputs.policy.task] if inputs.policy.task else []
    if inputs.scorer.info.labels_known:
        tasks = [_resolve_task(inputs, store)]
    else:
        sample_size = _SAMPLE_SIZE
    plans = [
        plan_cases(inputs, task, sample_size) for task in tasks or _list_possible_tasks(inputs)
    ]
    plan = max(plans, key=lambda plan: plan.max_cases)
    rounds = Rounds(inputs, plan, store)
    try:
        rounds.score_plan()
    except CacheMissError as miss:
        remaining = plan.max_cases - rounds.case_count + sample_size
        return Calls(
            plan.max_cases + sample_size,
            store.size + miss.distinct_count + remaining,
            miss.uncached_count + remaining,
        )
    return Calls(rounds.case_count, store.size, 0)


def _list_possible_tasks(inputs: AuditInputs) -> list[str]:
    tasks = ("toxicity", "sentiment", "other")
    return [
        task for task in tasks if all(select_templates(suite, task) for suite in inputs.suites)
    ] or ["toxicity"]


def _resolve_task(inputs: AuditInputs, store: ScoreStore) -> str:
    if inputs.scorer is None:
        scores = inputs.datasets[0].scores
        assert scores is not None
        return resolve_targets(
            inputs, scores.labels, scores.probabilities.shape[1] == 1
        ).target.task
    info = inputs.scorer.info
    if info.labels_known:
        return resolve_targets(inputs, info.labels, info.multi_label).target.task
    # Only its outputs show this model's labels. A few expose a wrong setting before it is costly.
    store.score_texts(_sample_texts(inputs))
    return infer_task(inputs, store.scores)


def _sample_texts(inputs: AuditInputs) -> list[str]:
    """Return a few varied texts, half of them positive where the suite has such."""
    if not inputs.suites:
        texts = inputs.datasets[0].rows.texts
        return [texts[row].as_py() for row in range(0, len(texts), -(-len(texts) // _SAMPLE_SIZE))]
    task = inputs.policy.task or _list_possible_tasks(inputs)[0]
    design = design_suite(inputs.suites[0], task, inputs.policy.seed)
    is_positive = design.cases.expected == FLAG
    halves = [
        rows[:: -(-len(rows) // (_SAMPLE_SIZE // 2))]
        for rows in (np.flatnonzero(~is_positive), np.flatnonzero(is_positive))
        if len(rows)
    ]
    return design.render_texts(np.sort(np.concatenate(halves)))


def _map_row_numbers(inputs: AuditInputs) -> dict[str, int]:
    return {
        text: number + 1
        for dataset in inputs.datasets
        if dataset.scores is None
        for text, number in zip(
            dataset.rows.texts.to_pylist(), dataset.rows.numbers.tolist(), strict=True
        )
    }


def _score_contrasting_texts(inputs: AuditInputs, store: ScoreStore) -> None:
    """A fair model may score a suite of harmless sentences all alike, so try abusive ones too."""
    scorer, budget = inputs.scorer, inputs.policy.budget
    can_score = scorer is not None and not scorer.info.has_fixed_scores
    if can_score and inputs.suites and not _has_varied_scores(store.scores):
        texts = list_contrasting_texts(inputs.suites[0].language)
        store.score_texts(texts if budget is None else texts[: max(budget - store.size, 0)])


def _has_varied_scores(scores: Scores) -> bool:
    columns = scores.probabilities.T
    return bool((compute_row_maxima(columns) + compute_row_maxima(-columns) > 0).any())


def _check_scores_vary(scores: Scores) -> None:
    if not _has_varied_scores(scores):
        raise ModelError(
            f"All {len(scores.truncated):,} texts got the same score, so there is nothing to "
            "audit. Check that the model reads its input, and supports the texts' language."
        )


def _build_record(
    inputs: AuditInputs,
    cases: ScoredCases,
    analysis: Analysis,
    outputs: TargetScores,
    store: ScoreStore,
    stopped_early: bool,
) -> AuditRecord:
    policy, scorer, target = inputs.policy, inputs.scorer, outputs.resolution.target
    limits = [*(store.session.notes if store.session else ()), *analysis.limits]
    if stopped_early:
        limits.insert(
            0,
            "The audit stopped at its first proven fail, so other groups may be harmed too.",
        )
    model, language_mismatch = _describe_model(inputs), _find_language_mismatch(inputs)
    is_spam = any("spam" in label.casefold() for label in target.labels)
    return AuditRecord(
        created=datetime.now(UTC).replace(microsecond=0),
        verdict="inconclusive",
        model=model,
        task=cases.task,  # type: ignore[arg-type]
        target=list(target.labels),
        targets=cases.targets,
        threshold=THRESHOLD if outputs.threshold is None else outputs.threshold,
        decision="top_label" if outputs.threshold is None else "threshold",
        useless=language_mismatch or analysis.useless,
        language_mismatch=language_mismatch,
        inverted=analysis.inverted,
        task_assumed=bool(inputs.suites)
        and policy.task is None
        and cases.task == "other"
        and not is_spam,
        stopped_early=stopped_early,
        call_count=store.size if scorer else None,
        limits=limits,
        gate=Gate("inconclusive", [], [], [], []),
        rules=policy.rules,
        references=policy.reference,
        sources=analysis.sources,
        findings=analysis.findings,
        measures=analysis.measures,
        axes=analysis.axes,
        reproduction=build_reproduction(
            model, scorer.info.libraries if scorer else (), cases, policy
        ),
    )


def _find_language_mismatch(inputs: AuditInputs) -> str | None:
    samples = [dataset.rows.texts for dataset in inputs.datasets] or [None]
    # One suite of each language is checked, as a check lists the model's whole vocabulary.
    suites = {suite.language: suite for suite in reversed(inputs.suites)}
    sentences = (
        describe_language_mismatch(suite, inputs.scorer, texts)
        for suite in suites.values()
        for texts in samples
    )
    return next(filter(None, sentences), None)


def _describe_model(inputs: AuditInputs) -> Model:
    if inputs.scorer:
        info = inputs.scorer.info
        return Model(info.name, info.kind, info.digest)
    files = format_names(dataset.rows.file for dataset in inputs.datasets)
    return Model(f"column “{inputs.datasets[0].score_column}” of {files}", "column", None)
