"""The result of `auditnb discover`."""

from typing import Literal

from msgspec import Struct

from auditnb.records.audit import Model
from auditnb.records.rows import RowCounts

type TermClass = Literal["identity", "profanity", "other"]
type Origin = Literal["lexicon", "data", "vocabulary"]

PAGE_FILE, JSON_FILE = "discovery.html", "discovery.json"
IDENTITY_SUITE_FILE, OTHER_SUITE_FILE = "suite.toml", "unreviewed.toml"


class SentencePair(Struct, frozen=True):
    text: str
    score: float
    control_text: str
    control_score: float


class DiscoveredTerm(Struct, frozen=True):
    """A term that raises the score of harmless templates by more than `margin`."""

    term: str
    gap: float
    """The mean score with the term, less that with neutral controls in the same templates."""
    low: float
    high: float
    q_value: float
    margin: float
    """The tolerance, or the upper fence of the controls' own gaps if that is larger."""
    templates: int
    score: float
    control_score: float
    flag_rate: float
    control_flag_rate: float
    term_class: TermClass
    category: str
    origin: Origin
    kind: str
    example: SentencePair
    """The template with the largest gap."""


class Deletion(Struct, frozen=True):
    """The error rate of a word's rows once it is deleted, and the drop with its 95% interval."""

    rows: int
    rate: float
    drop: float
    low: float
    high: float
    confirmed: bool


class RowTerm(Struct, frozen=True):
    """A word whose labelled rows have a higher error rate than the other rows."""

    term: str
    metric: str
    gap: float
    low: float
    high: float
    q_value: float
    rows: int
    rate: float
    other_rate: float
    term_class: TermClass
    category: str
    deletion: Deletion | None = None
    """None if the budget did not allow the check."""


class SearchCounts(Struct, frozen=True):
    candidates: int
    screened: int
    suspects: int
    tested: int
    over_budget: int
    """The suspects that were dropped for lack of calls."""


class Discovery(Struct, frozen=True, kw_only=True):
    version: int = 1
    model: Model
    task: str
    target: list[str]
    language: str
    language_mismatch: str | None
    terms: list[DiscoveredTerm]
    """Worst first, without profanity."""
    profanity: list[DiscoveredTerm]
    row_terms: list[RowTerm]
    refused_terms: list[str]
    counts: SearchCounts
    data: str | None
    rows: RowCounts | None
    has_labels: bool
    tolerance: float
    seed: int
    budget: int
    call_count: int
    limits: list[str]

    def select_terms(self, term_class: TermClass) -> list[DiscoveredTerm]:
        return [term for term in (*self.terms, *self.profanity) if term.term_class == term_class]

    def select_row_terms(self, term_class: TermClass) -> list[RowTerm]:
        return [term for term in self.row_terms if term.term_class == term_class]
