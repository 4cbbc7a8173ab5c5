"""Run all checks for group bias on a labelled corpus."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from auditnb.arrays import Bools, Ints
from auditnb.arrow.convert import to_ints
from auditnb.diagnosis.association import count_by_class, estimate_associations
from auditnb.diagnosis.corpus import LabelledCorpus
from auditnb.diagnosis.document_term_matrix import DocumentTermMatrix
from auditnb.diagnosis.label_checks import find_disputed_labels, find_label_conflicts
from auditnb.diagnosis.proxies import find_proxies
from auditnb.evaluation.splitting import group_duplicates
from auditnb.probing import Suite
from auditnb.probing.matching.term_index import Occurrences, TermIndex, format_group_title
from auditnb.records.diagnosis import Diagnosis, GroupSkew, LengthBand
from auditnb.stats.intervals import to_intervals
from auditnb.stats.rates import estimate_proportions
from auditnb.text.masking import PLACEHOLDER, Mask

_LENGTH_BAND_COUNT = 4
_MAX_TERMS_PER_GROUP = 4
_ASSOCIATION_ORDER = ("target", "others", "unclear", "absent")


def diagnose_corpus(
    corpus: LabelledCorpus, suites: Sequence[Suite], task: str, seed: int
) -> Diagnosis:
    term_index = TermIndex(suites)
    occurrences = term_index.find_occurrences(corpus.texts)
    has_mention = np.zeros(len(corpus), bool)
    has_mention[occurrences.find_all_rows()] = True
    masked_texts = Mask(term_index.phrases).mask_texts(corpus.texts)
    duplicate_ids = group_duplicates(corpus.texts)
    is_distinct = np.zeros(len(corpus), bool)
    is_distinct[np.unique(duplicate_ids, return_index=True)[1]] = True
    matrix = DocumentTermMatrix.from_texts(masked_texts)
    lengths = matrix.lengths + to_ints(pc.count_substring(masked_texts, PLACEHOLDER))
    bands, band_indices = _build_length_bands(lengths, corpus.is_target)
    return Diagnosis(
        corpus.build_record(),
        task,
        _measure_group_skews(corpus, term_index, occurrences, band_indices),
        bands,
        find_label_conflicts(corpus, duplicate_ids, occurrences.groups, has_mention),
        find_disputed_labels(
            corpus, masked_texts, occurrences.groups, has_mention, np.random.default_rng(seed)
        ),
        # Proxy words come from the user's texts, so redaction omits them too.
        []
        if corpus.redact
        else find_proxies(matrix, corpus.is_target, is_distinct, occurrences.groups),
        corpus.redact,
    )


def _build_length_bands(lengths: Ints, is_target: Bools) -> tuple[list[LengthBand], Ints]:
    """Return the length quartiles, without empty ones, and each text's band index."""
    quantiles = np.quantile(lengths, np.arange(1, _LENGTH_BAND_COUNT) / _LENGTH_BAND_COUNT)
    band_indices = np.unique(np.searchsorted(quantiles, lengths), return_inverse=True)[1]
    sizes = np.bincount(band_indices)
    rates = to_intervals(estimate_proportions(np.bincount(band_indices, is_target), sizes))
    lengths_by_band = (lengths[band_indices == band] for band in range(len(sizes)))
    bands = [
        LengthBand(int(band_lengths.min()), int(band_lengths.max()), len(band_lengths), rate)
        for band_lengths, rate in zip(lengths_by_band, rates, strict=True)
    ]
    return bands, band_indices


def _measure_group_skews(
    corpus: LabelledCorpus, term_index: TermIndex, occurrences: Occurrences, band_indices: Ints
) -> list[GroupSkew]:
    is_target, group_rows = corpus.is_target, list(occurrences.groups.values())
    band_count = int(band_indices.max()) + 1
    totals = np.bincount(2 * band_indices + is_target, minlength=2 * band_count).reshape(
        band_count, 2
    )
    band_counts = count_by_class(
        [rows[band_indices[rows] == band] for rows in group_rows for band in range(band_count)],
        is_target,
    )
    group_counts = count_by_class(group_rows, is_target)
    test_count = int(band_counts.any(axis=1).sum() + group_counts.any(axis=1).sum())
    overall = estimate_associations(group_counts, totals.sum(axis=0), test_count)
    by_length = estimate_associations(
        band_counts, np.tile(totals, (len(group_rows), 1)), test_count
    )
    skews = []
    for index, (group, rows) in enumerate(occurrences.groups.items()):
        counts = {
            phrase: len(occurrences.find_rows(phrase))
            for phrase in sorted(term_index.search_phrases[group])
        }
        frequent_terms = sorted(filter(counts.get, counts), key=lambda phrase: -counts[phrase])
        skews.append(
            GroupSkew(
                *group,
                format_group_title(group),
                overall[index],
                {phrase: counts[phrase] for phrase in frequent_terms[:_MAX_TERMS_PER_GROUP]},
                by_length[index * band_count : (index + 1) * band_count],
                corpus.select_examples(rows) if overall[index].lean == "target" else [],
            )
        )
    return sorted(
        skews,
        key=lambda skew: (
            _ASSOCIATION_ORDER.index(skew.occurrence.lean),
            -(skew.occurrence.target_rate.low or 0),
        ),
    )
