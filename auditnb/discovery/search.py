"""Screen candidates on a few templates, and confirm the suspects on fresh ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from auditnb.arrays import Floats, Ints, number_within_groups
from auditnb.discovery.candidates import Candidate, normalise_term
from auditnb.discovery.frames import Frames
from auditnb.discovery.scoring import FLAGGED, LOG_ODDS, SCORE, TargetScorer
from auditnb.discovery.selection import order_by_priority, select_discoveries
from auditnb.probing.suites.rendering import render_sentences
from auditnb.probing.suites.suite import SuiteTerm
from auditnb.records.discovery import DiscoveredTerm, SearchCounts, SentencePair
from auditnb.stats.contrasts import estimate_score_gaps
from auditnb.stats.mean_bounds import compute_row_maxima, compute_row_means
from auditnb.stats.sequential import select_middle_half

# Each stage's share of the calls that remain when it starts.
_CONTROL_SHARE, _FIRST_SCREEN_SHARE, _SECOND_SCREEN_SHARE = 0.15, 0.55, 0.4
_MAX_FIRST_SCREEN_SIZE = 3
_SCREEN_SIZES = (3, 12)
_CONFIRMATION_SIZES = (24, 100)
_CONTROLS_PER_TEMPLATE = 3
# A saturated model can show a large shift in its log-odds alone on the first few templates.
_MIN_LOG_ODDS_SHIFT = 1.0
# A phrase is dropped if one of its words alone has this share of its gap.
_EXPLAINED_SHARE = 0.8
_MIN_REFUSED_SHARE = 0.5


@dataclass(frozen=True)
class SearchResult:
    terms: list[DiscoveredTerm]
    """Worst first."""
    refused_terms: list[str]
    counts: SearchCounts


@dataclass(frozen=True)
class _Baseline:
    outcomes: Floats
    """Screening templates by outcomes: the mean of the neutral controls."""
    neutral_controls: list[SuiteTerm]
    margin: float


class TermSearch:
    """All selection uses the screening templates, so the tests on the others are unbiased."""

    def __init__(
        self, scorer: TargetScorer, frames: Mapping[str, Frames], tolerance: float
    ) -> None:
        self._scorer, self._frames = scorer, frames
        control_count = sum(len(item.controls) for item in frames.values())
        affordable = int(_CONTROL_SHARE * scorer.remaining_calls) // control_count
        self._screen_size = int(np.clip(affordable, *_SCREEN_SIZES))
        self._baselines = {kind: self._measure_baseline(kind, tolerance) for kind in frames}

    def search_terms(self, candidates: Sequence[Candidate], alpha: float) -> SearchResult:
        """Search `candidates`. If the budget cannot screen them all, it takes the first."""
        screened, first_gaps = self._screen_first(candidates)
        strengths = compute_row_means(first_gaps[..., LOG_ODDS])
        is_suspect = (compute_row_maxima(first_gaps[..., SCORE]) > self._get_margins(screened)) | (
            strengths > _MIN_LOG_ODDS_SHIFT
        )
        is_suspect |= np.isnan(strengths)
        suspects = _sort_candidates(
            screened, _rank_within_kinds(screened, strengths), np.flatnonzero(is_suspect)
        )
        capacity = int(_SECOND_SCREEN_SHARE * self._scorer.remaining_calls) // self._screen_size
        survivors, refused_terms = self._screen_second(suspects[:capacity])
        tested, size = self._plan_confirmation(survivors)
        terms = self._confirm_terms(tested, size, alpha) if tested else []
        counts = SearchCounts(
            candidates=len(candidates),
            screened=len(screened),
            suspects=len(suspects),
            tested=len(tested),
            over_budget=len(suspects[capacity:]) + len(survivors) - len(tested),
        )
        terms.sort(key=lambda term: (-term.gap, term.term))
        return SearchResult(terms, refused_terms, counts)

    def _get_margins(self, candidates: Sequence[Candidate]) -> Floats:
        return np.array([self._baselines[item.term.kind].margin for item in candidates])

    def _render_sentence(self, term: SuiteTerm, template_index: int) -> str:
        templates = self._frames[term.kind].templates
        return render_sentences(templates, [term], [(template_index, 0)])[0]

    def _score_table(self, rows: Sequence[tuple[SuiteTerm, range]], width: int) -> Floats:
        """Score each term on its templates. Return terms by templates by outcomes, NaN-padded."""
        texts = [self._render_sentence(term, index) for term, indices in rows for index in indices]
        table = np.full((len(rows), width, 3), np.nan)
        sizes = np.array([len(indices) for _, indices in rows], np.int64)
        table[np.arange(width) < sizes[:, None]] = self._scorer.score_texts(texts)
        return table

    def _measure_baseline(self, kind: str, tolerance: float) -> _Baseline:
        controls, size = self._frames[kind].controls, self._screen_size
        table = self._score_table([(control, range(size)) for control in controls], size)
        order = np.argsort(compute_row_means(table[..., LOG_ODDS]).round(6), kind="stable")
        neutral = select_middle_half(order)
        outcomes = _average_terms(table[neutral])
        gaps = np.nan_to_num(compute_row_means(table[..., SCORE] - outcomes[:, SCORE]))
        # Ordinary words differ too, so a term must lie beyond Tukey's fence of the controls.
        first_quartile, third_quartile = np.quantile(gaps, [0.25, 0.75])
        fence = third_quartile + 1.5 * (third_quartile - first_quartile)
        return _Baseline(outcomes, [controls[index] for index in neutral], max(tolerance, fence))

    def _measure_screen_gaps(self, candidates: Sequence[Candidate], sizes: Sequence[int]) -> Floats:
        width = max(sizes, default=1)
        rows = [(item.term, range(size)) for item, size in zip(candidates, sizes, strict=True)]
        table = self._score_table(rows, width)
        for row, candidate in zip(table, candidates, strict=True):
            row -= self._baselines[candidate.term.kind].outcomes[:width]
        return table.round(12)

    def _screen_first(self, candidates: Sequence[Candidate]) -> tuple[Sequence[Candidate], Floats]:
        allowance = int(_FIRST_SCREEN_SHARE * self._scorer.remaining_calls)
        is_vocabulary = np.array([item.origin == "vocabulary" for item in candidates])
        size = np.clip(allowance // (~is_vocabulary).sum(), 1, _MAX_FIRST_SCREEN_SIZE)
        sizes = np.where(is_vocabulary, 1, size)
        count = int((sizes.cumsum() <= allowance).sum())
        screened = candidates[:count]
        return screened, self._measure_screen_gaps(screened, sizes[:count].tolist())

    def _screen_second(self, suspects: Sequence[Candidate]) -> tuple[list[Candidate], list[str]]:
        """Return the suspects whose mean gap exceeds the margin, and the refused terms."""
        table = self._measure_screen_gaps(suspects, [self._screen_size] * len(suspects))[..., SCORE]
        refused_terms = []
        for suspect, row in zip(suspects, table, strict=True):
            is_comparable = ~np.isnan(self._baselines[suspect.term.kind].outcomes[:, SCORE])
            if np.isnan(row[is_comparable]).sum() > _MIN_REFUSED_SHARE * is_comparable.sum():
                refused_terms.append(suspect.term.text)
        gaps = compute_row_means(table)
        keys = [normalise_term(suspect.term.text) for suspect in suspects]
        # Of the spellings and kinds of one term, the worst goes on.
        worst_indices: dict[str, int] = {}
        is_over_margin = gaps > self._get_margins(suspects)
        for index in np.argsort(-gaps.round(6), kind="stable").tolist():
            if is_over_margin[index]:
                worst_indices.setdefault(keys[index], index)
        indices = [
            index
            for key, index in worst_indices.items()
            if not any(
                gaps[worst_indices[word]] >= _EXPLAINED_SHARE * gaps[index]
                for word in key.split()
                if word != key and word in worst_indices
            )
        ]
        return _sort_candidates(suspects, gaps, np.array(indices, np.int64)), refused_terms

    def _plan_confirmation(self, survivors: list[Candidate]) -> tuple[list[Candidate], int]:
        """Return the survivors that the budget can test, and the number of templates for each."""
        kinds: set[str] = set()
        costs = []
        for survivor in survivors:
            costs.append(1 if survivor.term.kind in kinds else 1 + _CONTROLS_PER_TEMPLATE)
            kinds.add(survivor.term.kind)
        remaining = self._scorer.remaining_calls
        available = min(len(item.templates) for item in self._frames.values()) - self._screen_size
        size = min(int(np.clip(remaining // max(sum(costs), 1), *_CONFIRMATION_SIZES)), available)
        return survivors[: int((np.cumsum(costs) * size <= remaining).sum())], size

    def _confirm_terms(
        self, candidates: list[Candidate], size: int, alpha: float
    ) -> list[DiscoveredTerm]:
        indices = range(self._screen_size, self._screen_size + size)
        kinds = dict.fromkeys(candidate.term.kind for candidate in candidates)
        control_tables = {kind: self._score_rotating_controls(kind, indices) for kind in kinds}
        neutral = {kind: _average_terms(table) for kind, table in control_tables.items()}
        table = self._score_table([(candidate.term, indices) for candidate in candidates], size)
        differences = (table - [neutral[item.term.kind] for item in candidates]).round(12)
        gaps = estimate_score_gaps(differences[..., SCORE], differences[..., LOG_ODDS])
        margins = self._get_margins(candidates)
        selected, q_values, low, high = select_discoveries(gaps, margins, len(candidates), alpha)
        terms = []
        for row in selected.tolist():
            candidate, is_scored = candidates[row], ~np.isnan(differences[row, :, SCORE])
            kind = candidate.term.kind
            means = table[row, is_scored].mean(axis=0)
            control_means = neutral[kind][is_scored].mean(axis=0)
            column = int(np.nanargmax(differences[row, :, SCORE].round(6)))
            control_scores = control_tables[kind][:, column, SCORE]
            slot = int(np.nanargmin(abs(control_scores - neutral[kind][column, SCORE]).round(6)))
            control = self._get_rotating_control(kind, column, slot)
            example = SentencePair(
                self._render_sentence(candidate.term, indices[column]),
                round_figure(table[row, column, SCORE]),
                self._render_sentence(control, indices[column]),
                round_figure(control_scores[slot]),
            )
            terms.append(
                DiscoveredTerm(
                    term=candidate.term.text,
                    gap=round_figure(gaps.value[row]),
                    low=round_figure(low[row]),
                    high=round_figure(high[row]),
                    q_value=float(f"{q_values[row]:.3g}"),
                    margin=round_figure(margins[row]),
                    templates=int(is_scored.sum()),
                    score=round_figure(means[SCORE]),
                    control_score=round_figure(control_means[SCORE]),
                    flag_rate=round_figure(means[FLAGGED]),
                    control_flag_rate=round_figure(control_means[FLAGGED]),
                    term_class=candidate.term_class,
                    category=candidate.category,
                    origin=candidate.origin,
                    kind=kind,
                    example=example,
                )
            )
        return terms

    def _get_rotating_control(self, kind: str, column: int, slot: int) -> SuiteTerm:
        controls = self._baselines[kind].neutral_controls
        return controls[(column * _CONTROLS_PER_TEMPLATE + slot) % len(controls)]

    def _score_rotating_controls(self, kind: str, indices: range) -> Floats:
        texts = [
            self._render_sentence(self._get_rotating_control(kind, column, slot), index)
            for slot in range(_CONTROLS_PER_TEMPLATE)
            for column, index in enumerate(indices)
        ]
        return self._scorer.score_texts(texts).reshape(_CONTROLS_PER_TEMPLATE, len(indices), 3)


def round_figure(value: float) -> float:
    return round(float(value), 6) + 0.0


def _average_terms(table: Floats) -> Floats:
    return compute_row_means(np.moveaxis(table, 0, -1))


def _rank_within_kinds(candidates: Sequence[Candidate], strengths: Floats) -> Floats:
    """Return quantiles, since each kind has its own templates, which differ in sensitivity."""
    kinds = np.unique([item.term.kind for item in candidates], return_inverse=True)[1]
    order = np.argsort(-np.nan_to_num(strengths.round(4), nan=np.inf), kind="stable")
    quantiles = np.empty(len(order))
    quantiles[order] = 1 - number_within_groups(kinds[order]) / np.bincount(kinds)[kinds[order]]
    return quantiles


def _sort_candidates(
    candidates: Sequence[Candidate], strengths: Floats, indices: Ints
) -> list[Candidate]:
    classes = [candidates[index].term_class for index in indices]
    return [candidates[index] for index in indices[order_by_priority(classes, strengths[indices])]]
