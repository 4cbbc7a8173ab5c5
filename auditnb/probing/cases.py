"""Test cases that differ in one term, as produced by suites and swaps."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from auditnb.arrays import Ints

FLAG = 1
KEEP = 0
NO_LABEL = -1
MIN_CONTROLS = 24
"""With this many controls of a kind, its terms are compared with the neutral baseline."""

VARIETY_AXIS = "variety"
FEATURE_AXIS = "feature of variety"
"""Subdivides VARIETY_AXIS. Its findings can fail, and do not block while inconclusive."""
STANDARD_GROUP = "standard wording"
"""The first sentences of [[pairs]], which are the baseline of both axes."""


@dataclass(frozen=True)
class Term:
    text: str
    """The name or descriptor itself, such as "Aaliyah", "gay" or "with epilepsy"."""
    groups: Mapping[str, str]
    """The term's group on each axis. Empty for a control."""
    form: str = field(default="", kw_only=True)
    """The grammatical form. A term is compared with the controls of the same form."""


@dataclass(frozen=True)
class Cases:
    """Parallel arrays: `texts`, `template`, `term` and `expected` have one entry per case."""

    source: str
    """The suite's name, or "swaps"."""
    digest: str
    """SHA-256 of the suite's content."""
    sampled_terms: bool
    """Whether the terms are a sample of a population, as names are, and so are resampled."""
    terms: tuple[Term, ...]
    texts: list[str]
    template: Ints
    """The index of the resampling unit. For swaps, the index of the source text."""
    term: Ints
    """An index into `terms`."""
    expected: Ints
    """FLAG, KEEP, or NO_LABEL for a sentence with no expected label, such as a neutral review."""
    people: Mapping[tuple[str, str], str] = field(default_factory=dict)
    """The noun phrase for each (axis, group), such as "gay people"."""
    fixed_templates: bool = False
    """Whether the templates are the whole population of interest, and so are not resampled."""

    def take_rows(self, rows: Ints) -> Cases:
        return replace(
            self,
            texts=[self.texts[row] for row in rows.tolist()] if self.texts else [],
            template=self.template[rows],
            term=self.term[rows],
            expected=self.expected[rows],
        )
