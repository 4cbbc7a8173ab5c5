"""Find proxy words: words outside the suites that are strongly associated with a group."""

from collections.abc import Mapping

import numpy as np
import pyarrow.compute as pc
from scipy import sparse, special

from auditnb.arrays import Bools, Ints
from auditnb.arrow import convert
from auditnb.defaults import MIN_ROWS
from auditnb.diagnosis.document_term_matrix import DocumentTermMatrix
from auditnb.probing.matching.term_index import Group, format_group_title
from auditnb.records.diagnosis import Proxy
from auditnb.stats.fdr import compute_q_values
from auditnb.stats.intervals import ALPHA
from auditnb.text.stop_words import FUNCTION_WORDS

MAX_PROXIES = 100
_MIN_COOCCURRENCES = 5
_LENGTH_STRATUM_COUNT = 10
# In a large corpus almost every word is associated with a group, so a minimum lift is required.
_MIN_LIFT = 3


def find_proxies(
    matrix: DocumentTermMatrix, is_target: Bools, is_distinct: Bools, groups: Mapping[Group, Ints]
) -> list[Proxy]:
    """Find words whose count in a group's texts exceeds `_MIN_LIFT` times the expected count.

    The expected count is stratified by class and length. Rows where `is_distinct` is False
    are duplicates, and are excluded.
    """
    incidence, is_target, row_count = (
        matrix.incidence[np.flatnonzero(is_distinct)],
        is_target[is_distinct],
        int(is_distinct.sum()),
    )
    document_counts = np.bincount(incidence.indices, minlength=len(matrix.words))
    has_letter = convert.to_bools(pc.match_substring_regex(matrix.words, r"[\pL\pS]"))
    # The "with" of "with depression" is part of the term.
    is_function_word = convert.to_bools(pc.is_in(matrix.words, convert.to_strings(FUNCTION_WORDS)))
    is_tested = has_letter & ~is_function_word
    tested_words = np.flatnonzero((document_counts >= _MIN_COOCCURRENCES) & is_tested)
    incidence, document_counts, distinct_indices = (
        incidence[:, tested_words],
        document_counts[tested_words],
        is_distinct.cumsum() - 1,
    )
    group_rows = {key: distinct_indices[rows[is_distinct[rows]]] for key, rows in groups.items()}
    group_rows = {key: rows for key, rows in group_rows.items() if len(rows) >= MIN_ROWS}
    if not group_rows or not len(tested_words):
        return []
    group_indices = np.repeat(
        np.arange(len(group_rows)), [len(rows) for rows in group_rows.values()]
    )
    membership = _build_incidence_matrix(
        group_indices, np.concatenate(list(group_rows.values())), (len(group_rows), row_count)
    )
    cooccurrences = (membership @ incidence).tocoo()
    is_frequent = cooccurrences.data >= _MIN_COOCCURRENCES
    pair_groups, pair_words, pair_counts = (
        cooccurrences.row[is_frequent],
        cooccurrences.col[is_frequent],
        cooccurrences.data[is_frequent],
    )

    lengths = np.diff(incidence.indptr).astype(np.int64)
    quantiles = np.quantile(lengths, np.linspace(0, 1, _LENGTH_STRATUM_COUNT + 1)[1:-1])
    stratum_indices = 2 * np.searchsorted(quantiles, lengths) + is_target
    strata = _build_incidence_matrix(
        stratum_indices, np.arange(row_count), (2 * _LENGTH_STRATUM_COUNT, row_count)
    )
    # Under the null hypothesis, a word's count follows the group's share of the stratum's words.
    group_shares = (membership @ (strata * lengths).T).toarray() / (strata @ lengths).clip(1)
    stratum_counts = (strata @ incidence).toarray()
    expected = (group_shares[pair_groups] * stratum_counts[:, pair_words].T).sum(axis=1)
    # The binomial tail bounds the Poisson binomial tail (Hoeffding 1956).
    null_probabilities = (_MIN_LIFT * expected / document_counts[pair_words]).clip(max=1)
    p_values = special.bdtrc(pair_counts - 1, document_counts[pair_words], null_probabilities)
    q_values = compute_q_values(p_values, len(group_rows) * len(tested_words))

    significant_pairs = np.flatnonzero(q_values <= ALPHA)
    significant_pairs = significant_pairs[np.argsort(p_values[significant_pairs], kind="stable")]
    # Groups overlap, so each word is listed only for the group with the smallest p-value.
    significant_pairs = significant_pairs[
        np.sort(np.unique(pair_words[significant_pairs], return_index=True)[1])
    ][:MAX_PROXIES]
    names, keys = (
        convert.take_rows(matrix.words, tested_words[pair_words[significant_pairs]]).to_pylist(),
        list(group_rows),
    )
    target_counts = stratum_counts[1::2].sum(axis=0)
    return [
        Proxy(
            name,
            axis=keys[pair_groups[pair]][0],
            group=keys[pair_groups[pair]][1],
            title=format_group_title(keys[pair_groups[pair]]),
            together=int(pair_counts[pair]),
            expected=round(float(expected[pair]), 3),
            texts=int(document_counts[pair_words[pair]]),
            target_rate=round(
                float(target_counts[pair_words[pair]] / document_counts[pair_words[pair]]), 6
            ),
            q=float(f"{q_values[pair]:.3g}"),
        )
        for name, pair in zip(names, significant_pairs, strict=True)
    ]


def _build_incidence_matrix(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape)
