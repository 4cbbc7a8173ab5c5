"""Digests of an audit's cases and scores."""

import hashlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.arrow.convert import (
    get_string_buffers,
    to_strings,
)
from auditnb.auditing.scored_cases import (
    ScoredCases,
    ScoredData,
    ScoredProbes,
)


def compute_cases_digest(cases: ScoredCases) -> str:
    digest = hashlib.sha256()

    def add_source(names: object, texts: pa.Array | None, *arrays: Ints | None) -> None:
        offsets, data = get_string_buffers(texts) if texts is not None else (None, b"")
        digest.update(repr(names).encode())
        digest.update(data)
        for array in (offsets, *arrays):
            digest.update(b"" if array is None else np.ascontiguousarray(array, "<i8").data)

    for source in (probes.cases for probes in cases.probes):
        groups = [sorted(term.groups.items()) for term in source.terms]
        add_source(groups, to_strings(source.texts), source.template, source.term, source.expected)
    for rows in (data.rows for data in cases.datasets):
        add_source(
            list(rows.groups), rows.texts, rows.expected, rows.clusters, *rows.groups.values()
        )
    return digest.hexdigest()


def compute_scores_digest(cases: ScoredCases) -> str:
    digest = hashlib.sha256()
    sources: Sequence[ScoredProbes | ScoredData] = [*cases.probes, *cases.datasets]
    for source in sources:
        for scores in (source.scored, *source.secondary.values()):
            for values in (scores.score, scores.flagged):
                digest.update((np.nan_to_num(values, nan=-1) + 0.0).astype("<f8").data)
    return digest.hexdigest()
