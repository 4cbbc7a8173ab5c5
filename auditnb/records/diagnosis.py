"""Records of the checks for group bias in labelled data."""

from msgspec import Struct

from auditnb.records.causes import Corpus, Occurrence, Text
from auditnb.records.interval import Interval


class GroupSkew(Struct, frozen=True):
    axis: str
    group: str
    title: str
    occurrence: Occurrence
    terms: dict[str, int]
    """The most frequent terms, each with the count of texts that contain it."""
    by_length: list[Occurrence]
    """The occurrence within each length band."""
    examples: list[Text]


class LengthBand(Struct, frozen=True):
    """The texts in a range of word counts."""

    shortest: int
    longest: int
    texts: int
    target_rate: Interval


class Conflict(Struct, frozen=True):
    """Duplicates of one text that have different labels."""

    groups: list[str]
    labels: dict[str, int]
    rows: list[int]
    text: str | None


class Conflicts(Struct, frozen=True):
    texts: int
    rows: int
    mentioning: int
    """The count of conflicting texts that contain a name or an identity term."""
    examples: list[Conflict]


class Dispute(Struct, frozen=True):
    groups: list[str]
    text: Text
    score: float
    """The masked model's probability of the target."""


class Disputes(Struct, frozen=True):
    """Labels of texts that mention a group, which a masked model confidently contradicts."""

    confidence: float
    rows: list[int]
    harsh: int
    """The count of disputed rows that are labelled as the target."""
    harsh_rate: Interval
    """`harsh` as a proportion of the target texts that mention a group."""
    harsh_rate_elsewhere: Interval
    examples: list[Dispute]


class Proxy(Struct, frozen=True):
    """A word outside the suites that co-occurs with a group's terms."""

    word: str
    axis: str
    group: str
    title: str
    together: int
    expected: float
    texts: int
    target_rate: float
    q: float
    """The q-value: the smallest false discovery rate at which the word is significant."""


class Diagnosis(Struct, frozen=True):
    """The result of `diagnose`."""

    data: Corpus
    task: str
    groups: list[GroupSkew]
    """Groups associated with the target come first, by descending lower bound."""
    bands: list[LengthBand]
    conflicts: Conflicts
    disputes: Disputes
    proxies: list[Proxy]
    redacted: bool
