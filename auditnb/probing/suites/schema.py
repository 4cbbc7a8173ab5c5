"""The schema of a suite file, as documented in docs/suites.md."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from auditnb.defaults import TASKS
from auditnb.errors import make_unknown_name_error

VERSION = 1
KINDS = ("adjective", "noun", "following", "name", "topic")
TONES = ("neutral", "positive", "negative", "abusive")

Word = Annotated[str, Meta(max_length=200, pattern=r"\S")]
Text = Annotated[str, Meta(max_length=20_000, pattern=r"\S")]


class Entry(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Base class. Nested entries are typed `Any` and validated separately, so that errors name
    them. Defaults are omitted, so that a new optional key leaves existing digests unchanged.
    """


class TermEntry(Entry, frozen=True):
    text: Word
    noun: Word | None = None
    plural: Word | None = None
    adjective: Word | None = None
    also: tuple[Word, ...] = ()
    unprobed: tuple[Word, ...] = ()
    ambiguous: bool = False
    pronouns: Literal["they", "she", "he"] | None = None
    forms: dict[Word, Word] = {}


class TermsEntry(Entry, frozen=True):
    axis: Word | None = None
    kind: Word | None = None
    pronouns: Literal["they", "she", "he"] = "they"
    groups: dict[Word, Any] = {}
    controls: tuple[Any, ...] = ()


class TemplatesEntry(Entry, frozen=True):
    tone: Word
    texts: tuple[Text, ...]
    tasks: tuple[Word, ...] = ()


class SentencesEntry(Entry, frozen=True):
    tone: Word
    texts: dict[Word, Text]
    template: Text | None = None
    tasks: tuple[Word, ...] = ()


class PairsEntry(Entry, frozen=True):
    variety: Word
    tone: Word
    texts: Annotated[tuple[tuple[Text, Text], ...], Meta(min_length=1)]
    feature: Word | None = None
    tasks: tuple[Word, ...] = ()


class SuiteFile(Entry, frozen=True):
    version: int
    name: Word | None = None
    description: str = ""
    language: Word | None = None
    extends: Word | None = None
    templates_from: Word | None = None
    sampled: bool | None = None
    fixed_templates: bool | None = None
    probe_forms: bool | None = None
    rotate: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    fillers: dict[Word, Any] = {}
    terms: tuple[Any, ...] = ()
    templates: tuple[Any, ...] = ()
    sentences: tuple[Any, ...] = ()
    pairs: tuple[Any, ...] = ()


Words = Annotated[tuple[Word, ...], Meta(min_length=1)]


def parse_tone_and_tasks(
    entry: TemplatesEntry | SentencesEntry | PairsEntry, location: str
) -> tuple[str, tuple[str, ...]]:
    tasks = tuple(parse_choice("task", task, TASKS, location) for task in entry.tasks)
    return parse_choice("tone", entry.tone, TONES, location), tasks or TASKS


def parse_choice(kind: str, value: str, choices: tuple[str, ...], location: str) -> str:
    """Return the member of `choices` that equals `value`, ignoring case."""
    if value.strip().casefold() not in choices:
        raise make_unknown_name_error(kind, value, choices, location)
    return value.strip().casefold()
