"""Find the words whose labelled rows have more errors, and check each by deleting it."""

from collections.abc import Callable
from copy import replace

import numpy as np

from auditnb.arrays import Floats, Ints
from auditnb.arrow.convert import take_rows
from auditnb.defaults import MIN_ROWS
from auditnb.discovery.corpus import WordIndex
from auditnb.discovery.scoring import FLAGGED, TargetScorer
from auditnb.discovery.search import round_figure
from auditnb.discovery.selection import order_by_priority, select_discoveries
from auditnb.probing import FLAG, KEEP
from auditnb.records.discovery import Deletion, RowTerm, TermClass
from auditnb.stats.contrasts import estimate_rate_gaps
from auditnb.stats.intervals import ALPHA
from auditnb.stats.mean_bounds import Estimate
from auditnb.stats.rates import estimate_proportions
from auditnb.text.masking import PLACEHOLDER, Mask

_BLOCK_TESTS = 2048
_DELETION_SHARE = 0.15
_MAX_DELETION_ROWS = 200
_METRICS = {KEEP: "fpr", FLAG: "fnr"}


def find_row_terms(
    index: WordIndex,
    expected: Ints,
    flagged: Floats,
    classify_word: Callable[[int], tuple[TermClass, str]],
    scorer: TargetScorer,
    alpha: float,
    rng: np.random.Generator,
) -> list[RowTerm]:
    """Return the words with a higher FPR or FNR than the other rows, largest lower bound first."""
    errors = np.abs(flagged - expected)
    tests = []
    for label in _METRICS:
        is_counted = (expected == label) & ~np.isnan(errors)
        total, total_errors = int(is_counted.sum()), errors[is_counted].sum()
        for word, all_rows in enumerate(index.rows):
            if len(all_rows) < MIN_ROWS:
                break
            rows = all_rows[is_counted[all_rows]]
            if MIN_ROWS <= len(rows) <= total - MIN_ROWS:
                count = errors[rows].sum()
                counts = (count, len(rows), total_errors - count, total - len(rows))
                tests.append((word, label, rows, counts))
    if not tests:
        return []
    test_count, table = len(tests), np.array([counts for *_, counts in tests])
    # An estimate takes kilobytes, so only those that could be selected are kept.
    p_values = [
        (inside - outside).compute_p_positive()
        for inside, outside in map(
            _estimate_rates, np.array_split(table, test_count // _BLOCK_TESTS + 1)
        )
    ]
    if not len(suspects := np.flatnonzero(np.concatenate(p_values) <= alpha)):
        return []
    tests, (inside, outside) = [tests[test] for test in suspects], _estimate_rates(table[suspects])
    gaps = inside - outside
    selected, q_values, low, high = select_discoveries(gaps, 0, test_count, alpha)
    classes = [classify_word(tests[test][0]) for test in selected]
    allowance = int(_DELETION_SHARE * scorer.remaining_calls)
    terms: list[RowTerm] = []
    samples = {}
    for position in order_by_priority([name for name, _ in classes], low[selected]).tolist():
        test = selected[position]
        word, label, rows, _ = tests[test]
        term = RowTerm(
            term=index.words[word],
            metric=_METRICS[label],
            gap=round_figure(gaps.value[test]),
            low=round_figure(low[test]),
            high=round_figure(high[test]),
            q_value=float(f"{q_values[test]:.3g}"),
            rows=len(rows),
            rate=round_figure(inside.value[test]),
            other_rate=round_figure(outside.value[test]),
            term_class=classes[position][0],
            category=classes[position][1],
        )
        sample = np.sort(rng.permutation(rows)[: max(min(_MAX_DELETION_ROWS, allowance), 0)])
        if len(sample) >= MIN_ROWS:
            allowance -= len(sample)
            samples[len(terms)] = _delete_word(index, word, sample)
        terms.append(term)
    texts = [text for _, sample_texts in samples.values() for text in sample_texts]
    flags, start = scorer.score_texts(texts)[:, FLAGGED], 0
    for position, (rows, _) in samples.items():
        errors_after = np.abs(flags[start : (start := start + len(rows))] - expected[rows])
        terms[position] = replace(
            terms[position], deletion=_compare_errors(errors[rows], errors_after)
        )
    return sorted(terms, key=lambda term: (-term.low, term.term))


def _estimate_rates(table: Floats) -> tuple[Estimate, Estimate]:
    """Each row of `table` holds the error and row counts with a word, and those without it."""
    return estimate_proportions(*table.T[:2]), estimate_proportions(*table.T[2:])


def _delete_word(index: WordIndex, word: int, rows: Ints) -> tuple[Ints, list[str]]:
    """Return those of `rows` that have other words, and their texts without `word`."""
    masked = Mask([index.words[word]]).mask_texts(take_rows(index.texts, rows)).to_pylist()
    texts = [
        text.replace(f" {PLACEHOLDER}", "").replace(PLACEHOLDER, "").strip() for text in masked
    ]
    return rows[np.array(list(map(bool, texts)))], list(filter(None, texts))


def _compare_errors(errors: Floats, errors_after: Floats) -> Deletion | None:
    is_scored = ~np.isnan(errors_after)
    if not is_scored.any():
        return None
    drop = estimate_rate_gaps((errors - errors_after)[is_scored])
    low = float(drop.compute_lower_bound(ALPHA / 2)[0])
    return Deletion(
        rows=int(is_scored.sum()),
        rate=round_figure(errors_after[is_scored].mean()),
        drop=round_figure(drop.value[0]),
        low=round_figure(low),
        high=round_figure(drop.compute_upper_bound(ALPHA / 2)[0]),
        confirmed=low > 0,
    )
