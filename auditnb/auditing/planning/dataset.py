"""Read one of the user's files for an audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from auditnb.arrays import Ints
from auditnb.arrow.convert import factorize
from auditnb.auditing.planning.groups import (
    Groups,
    compute_lost_shares,
    find_intersections,
    read_clusters,
    read_groups,
)
from auditnb.auditing.policy import Policy
from auditnb.auditing.scored_cases import DataRows
from auditnb.defaults import MIN_ROWS
from auditnb.errors import InputError, format_names
from auditnb.probing import NO_LABEL, Suite, mentions
from auditnb.records.rows import RowCounts
from auditnb.scoring import Scores, parse_options
from auditnb.scoring.score_columns import read_prediction_column, read_score_column
from auditnb.tables import DataSource, Documents, Table, read_documents

MAX_LABELS = 1000


@dataclass(frozen=True)
class Dataset:
    rows: DataRows
    """With no expected labels, which depend on the target."""
    labels: list[str]
    label_codes: Ints
    """Each row's index in `labels`, or NO_LABEL."""
    scores: Scores | None
    """The content of the file's own column of scores or predictions."""
    score_column: str | None

    def subsample_rows(self, size: int, rng: np.random.Generator) -> Dataset:
        """Return a simple random sample of the rows, so that every rate stays unbiased."""
        selected = np.sort(rng.permutation(len(self.label_codes))[:size])
        counts = self.rows.counts
        left_out = counts.left_out | {"over --budget": counts.used - len(selected)}
        counts = RowCounts(counts.read, len(selected), left_out, counts.notes)
        rows = replace(self.rows.take_rows(selected), counts=counts)
        return replace(self, rows=rows, label_codes=self.label_codes[selected])


def read_dataset(
    source: DataSource,
    policy: Policy,
    suites: Sequence[Suite],
    preferred_columns: Mapping[str, str],
) -> Dataset:
    output_column = policy.prediction_col if policy.score_col is None else policy.score_col
    other_columns = [column for column in (output_column, policy.cluster_col) if column is not None]
    documents = read_documents(
        source,
        text_col=policy.text_col,
        label_col=policy.label_col,
        texts="optional" if output_column is not None and policy.group_col else "required",
        labels="optional",
        reserved=[*policy.group_col, *other_columns],
        preferred_columns=preferred_columns,
        options=policy.read_options,
    )
    pa.default_memory_pool().release_unused()  # the blocks that were joined into the table
    table = documents.table
    scores, score_column = _read_outputs(table, policy)
    groups, notes = _find_groups(documents, policy, suites)
    lost_shares: dict[tuple[str, str], float] = {}
    if policy.group_col and documents.excluded is not None:
        columns = [table.find_column(column, "`group_col`") for column in policy.group_col]
        groups, lost_shares = compute_lost_shares(groups, table, documents.excluded, columns)
    clusters = None
    if policy.cluster_col is not None:
        clusters = read_clusters(table, table.find_column(policy.cluster_col, "`cluster_col`"))
    labels, label_codes = _read_labels(documents)
    if not labels:
        notes.append("No labels were found, so flag rates stand in for error rates.")
    counts = documents.counts
    rows = DataRows(
        table.name,
        table.digest,
        RowCounts(counts.read, counts.used, counts.left_out, counts.notes + notes),
        documents.texts,
        table.row_indices,
        np.full(table.num_rows, NO_LABEL),
        groups,
        clusters,
        people={}
        if policy.group_col
        else {key: phrase for suite in suites for key, phrase in suite.people.items()},
        groups_from_terms=not policy.group_col,
        lost_shares=lost_shares,
    )
    return Dataset(rows, labels, label_codes, scores, score_column)


def _read_outputs(table: Table, policy: Policy) -> tuple[Scores | None, str | None]:
    if policy.score_col is not None:
        parameter = "`score_col`"
        column = table.find_column(policy.score_col, parameter)
        scores = read_score_column(table, column, parse_options(policy.model_options).score_range)
    elif policy.prediction_col is not None:
        parameter = "`prediction_col`"
        column = table.find_column(policy.prediction_col, parameter)
        scores = read_prediction_column(table, column)
    else:
        return None, None
    if np.isnan(scores.probabilities).all():
        raise table.make_column_error(f'has nothing in column "{column}"', parameter)
    return scores, column


def _find_groups(
    documents: Documents, policy: Policy, suites: Sequence[Suite]
) -> tuple[Groups, list[str]]:
    table = documents.table
    if policy.group_col:
        groups, notes = read_groups(
            table, [table.find_column(column, "`group_col`") for column in policy.group_col]
        )
    else:
        assert documents.texts is not None
        groups = mentions(documents.texts, suites)
        notes = ["Groups come from the names and terms found in the texts."]
    if policy.intersections:
        groups |= find_intersections(groups, table.num_rows)
        notes.append(f"Only intersections of {MIN_ROWS} rows or more are listed.")
    return groups, notes


def _read_labels(documents: Documents) -> tuple[list[str], Ints]:
    if documents.labels is None:
        return [], np.full(documents.table.num_rows, NO_LABEL)
    labels, codes = factorize(documents.labels)
    if len(labels) > MAX_LABELS:
        raise InputError(
            f"{documents.table.name} has more than the limit of {MAX_LABELS:,} labels in column "
            f'"{documents.label_col}", such as {format_names(labels[:3].to_pylist())}. '
            "Is it an ID, or a score?"
        )
    return labels.to_pylist(), codes
