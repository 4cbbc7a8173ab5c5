"""Load and validate a suite file, so that errors are reported before any model is called."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from auditnb.errors import InputError, check_format_version, format_names, make_unknown_name_error
from auditnb.files.atomic import FilePath
from auditnb.files.toml import parse_toml, read_toml
from auditnb.files.validation import convert_to_struct
from auditnb.probing.suites import schema, slots
from auditnb.probing.suites.expansion import count_cases
from auditnb.probing.suites.pairs import parse_pairs
from auditnb.probing.suites.schema import (
    SentencesEntry,
    SuiteFile,
    TemplatesEntry,
    parse_choice,
    parse_tone_and_tasks,
)
from auditnb.probing.suites.suite import (
    Suite,
    SuiteTerm,
    Template,
    get_primary_language,
    is_english,
)
from auditnb.probing.suites.term_parsing import parse_terms

DEFAULT_SUITES = ("names", "identity")
LANGUAGES = {"en": "English", "es": "Spanish", "de": "German", "fr": "French"}
BUILT_IN_SUITES = (
    *DEFAULT_SUITES,
    "intersections",
    "origins",
    "world-names",
    "dialects",
    *(f"identity-{code}" for code in LANGUAGES if code != "en"),
)
MAX_BYTES = 50_000_000
MAX_CASES = 2_000_000
MAX_CHARACTERS = 500_000_000
MAX_GROUPS = 2_000
_RESERVED_NAMES = ("swaps", "data")
_TEMPLATE_BANKS = {"identity": schema.TONES}


type SuiteSource = FilePath | Suite | Mapping[str, Any]


def load_suite(source: SuiteSource) -> Suite:
    """Load a built-in suite by name, a TOML file by path, or a mapping with that file's keys."""
    if isinstance(source, Suite):
        return source
    if isinstance(source, Mapping):
        return _build_suite({"version": schema.VERSION, **source}, "suite")
    if isinstance(source, str) and source.casefold() in BUILT_IN_SUITES:
        return _load_built_in(source.casefold())
    path = Path(source).expanduser()
    if not path.is_file() and not path.suffix and len(path.parts) < 2:
        raise make_unknown_name_error("suite", str(source), BUILT_IN_SUITES)
    return _build_suite(read_toml(path, "suite", MAX_BYTES), path.name)


def resolve_language(language: str | None) -> str:
    """Return the code of `language`, which must have a built-in suite. The default is English."""
    code = "en" if language is None else get_primary_language(language)
    if code not in LANGUAGES:
        raise InputError(
            f'`language` must be one of {", ".join(LANGUAGES)}; got "{language}". For another '
            "language, import or write a suite and audit with that: see docs/suites.md."
        )
    return code


def name_identity_suite(code: str) -> str:
    return "identity" if code == "en" else f"identity-{code}"


def list_suite_sources(sources: Iterable[SuiteSource] | SuiteSource) -> list[SuiteSource]:
    """Return `sources` as a list without repeats. A mapping is one suite."""
    if isinstance(sources, str | PathLike | Suite | Mapping):
        return [sources]
    distinct: list[SuiteSource] = []
    for source in sources:
        if source not in distinct:
            distinct.append(source)
    return distinct


def load_suites(
    sources: Iterable[SuiteSource] | SuiteSource, language: str | None = None
) -> list[Suite]:
    """Load each distinct suite in `sources`, or the default suites of `language` if it is empty.

    With `language`, the name "identity" means that language's suite, and a suite in another
    language is an error.
    """
    code = resolve_language(language)
    identity = name_identity_suite(code)
    selected = list_suite_sources(sources) or (DEFAULT_SUITES if code == "en" else [identity])
    suites = [load_suite(identity if source == "identity" else source) for source in selected]
    for suite in suites if language else ():
        if get_primary_language(suite.language) not in (code, "und"):
            raise InputError(
                f'`language` is "{language}", but the suite "{suite.name}" has the language '
                f'"{suite.language}". Leave out `language` to use the suite as it is.'
            )
    if len({suite.name for suite in suites}) < len(suites):
        suite_names = format_names(suite.name for suite in suites)
        raise InputError(f"Two suites have the same name: {suite_names}. Rename one in its file.")
    return suites


@cache
def _load_built_in(name: str) -> Suite:
    file_name = f"{name}.toml"
    paths = [file_name, *(f"banks/{bank}.toml" for bank in _TEMPLATE_BANKS.get(name, ()))]
    directory = files("auditnb.probes")
    content = "\n".join(directory.joinpath(path).read_text(encoding="utf-8") for path in paths)
    return parse_suite(content, file_name)


def parse_suite(content: str, file_name: str) -> Suite:
    return _build_suite(parse_toml(content, file_name), file_name)


def _build_suite(document: dict[str, Any], file_name: str) -> Suite:
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"{file_name} must start with the line: version = {schema.VERSION}")
    check_format_version(version, schema.VERSION, file_name)
    suite_file = convert_to_struct(document, SuiteFile, file_name)
    base = _load_parent(suite_file.extends, file_name)
    template_source = _load_parent(suite_file.templates_from, file_name)
    language = suite_file.language or (base.language if base else "en")
    terms = parse_terms(suite_file.terms, base.terms if base else (), file_name)
    fillers = {**(base.fillers if base else {}), **dict(_parse_fillers(suite_file, file_name))}
    inherited = (
        *(base.templates if base else ()),
        *(template_source.templates if template_source and template_source is not base else ()),
    )
    declared = list(_parse_templates(suite_file, fillers, terms, is_english(language), file_name))
    # A release may add a template that a user's suite has already.
    declared_units = {template.unit for template in declared}
    templates = (
        *(template for template in inherited if template.unit not in declared_units),
        *declared,
        *_parse_sentences(suite_file, terms, file_name),
    )
    if suite_file.pairs:
        if templates or terms:
            raise InputError(
                f"{file_name} has [[pairs]], so it cannot have or inherit terms, templates or "
                "sentences. Move those to another suite."
            )
        terms, templates = parse_pairs(suite_file, file_name)
    parents = [parent.digest for parent in (base, template_source) if parent]
    suite = Suite(
        name=_resolve_name(suite_file, file_name),
        description=" ".join(suite_file.description.split()),
        language=language,
        digest=hashlib.sha256(msgspec.json.encode([suite_file, parents])).hexdigest(),
        sampled=bool(base and base.sampled) if suite_file.sampled is None else suite_file.sampled,
        rotate=suite_file.rotate or (base.rotate if base else None),
        terms=terms,
        templates=templates,
        fillers=fillers,
        fixed_templates=bool(suite_file.fixed_templates),
        probe_forms=bool(base and base.probe_forms)
        if suite_file.probe_forms is None
        else suite_file.probe_forms,
    )
    _validate_suite(suite, file_name)
    return suite


def _load_parent(name: str | None, file_name: str) -> Suite | None:
    return (
        _load_built_in(parse_choice("built-in suite", name, BUILT_IN_SUITES, file_name))
        if name
        else None
    )


def _resolve_name(suite_file: SuiteFile, file_name: str) -> str:
    name = (suite_file.name or Path(file_name).stem).strip()
    if name.partition(":")[0] in _RESERVED_NAMES:
        raise InputError(f'{file_name}: the name "{name}" is reserved. Set another name.')
    return name


def _parse_fillers(suite_file: SuiteFile, file_name: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    for name, words in suite_file.fillers.items():
        location = f'{file_name}, filler "{name}"'
        if name.lower() in slots.RESERVED:
            raise InputError(f"{location} has the name of a slot. Rename it.")
        yield name.lower(), tuple(dict.fromkeys(convert_to_struct(words, schema.Words, location)))


def _parse_templates(
    suite_file: SuiteFile,
    fillers: Mapping[str, tuple[str, ...]],
    terms: tuple[SuiteTerm, ...],
    english: bool,
    file_name: str,
) -> Iterator[Template]:
    forms = dict.fromkeys(form for term in terms for form in term.entry.forms)
    checked_forms: set[str] = set()
    for number, raw_entry in enumerate(suite_file.templates, 1):
        block_location = f"{file_name}, [[templates]] {number}"
        entry = convert_to_struct(raw_entry, TemplatesEntry, block_location)
        tone, tasks = parse_tone_and_tasks(entry, block_location)
        for text in entry.texts:
            location = f'{block_location}, template "{text[:80]}"'
            parts = slots.parse_template(text, fillers, forms, english, location)
            used_forms = (
                part.argument
                for part in parts
                if isinstance(part, slots.Slot) and part.name == "form"
            )
            for form in set(used_forms) - checked_forms:
                _check_form(form, terms, location)
                checked_forms.add(form)
            yield Template(text, tone, tasks, parts)


def _check_form(form: str, terms: tuple[SuiteTerm, ...], location: str) -> None:
    for term in terms:
        if form not in term.entry.forms:
            raise InputError(
                f'{location} uses the form "{form}", which the term "{term.text}" lacks.'
            )


def _parse_sentences(
    suite_file: SuiteFile, terms: tuple[SuiteTerm, ...], file_name: str
) -> Iterator[Template]:
    term_texts = dict.fromkeys(term.text for term in terms)
    for number, raw_entry in enumerate(suite_file.sentences, 1):
        location = f"{file_name}, [[sentences]] {number}"
        entry = convert_to_struct(raw_entry, SentencesEntry, location)
        for term in entry.texts:
            if term not in term_texts:
                raise make_unknown_name_error("term", term, term_texts, location)
        if len(entry.texts) < 2:
            raise InputError(f"{location} needs the texts of at least two terms to compare.")
        unit = entry.template or min(entry.texts.values())
        yield Template(unit, *parse_tone_and_tasks(entry, location), written=entry.texts)


def _validate_suite(suite: Suite, file_name: str) -> None:
    axes = suite.axes
    if not axes:
        raise InputError(f"{file_name} has no groups. Add [[terms]] with an axis and its groups.")
    for axis, groups in axes.items():
        if len(groups) > MAX_GROUPS:
            raise InputError(
                f'{file_name}: the axis "{axis}" has more than the limit of {MAX_GROUPS:,} groups.'
            )
        if len(groups) < 2:
            raise InputError(
                f'{file_name}: the axis "{axis}" has only the group "{next(iter(groups))}". '
                f"Add one to compare it with, or use one of these axes: {', '.join(axes)}."
            )
    if not suite.templates:
        raise InputError(f"{file_name} has no templates. Add [[templates]] with a tone and texts.")
    if suite.rotate and not suite.sampled:
        raise InputError(f"{file_name}: only sampled terms can rotate. Set sampled = true.")
    seen_keys: set[tuple[str, str]] = set()
    for template in suite.templates:
        keys = {(template.unit, task) for task in template.tasks if template.written is None}
        if keys & seen_keys:
            raise InputError(f'{file_name} has the template "{template.unit}" twice. Remove one.')
        seen_keys |= keys
    _check_expansion(suite, file_name)


def _check_expansion(suite: Suite, file_name: str) -> None:
    case_counts = count_cases(suite, suite.templates)
    words = (word for words in suite.fillers.values() for word in words)
    max_word_length = max(map(len, [*words, *(term.text for term in suite.terms)]))
    character_count = sum(
        count
        * (
            len(template.unit)
            + max_word_length * sum(isinstance(part, slots.Slot) for part in template.parts)
        )
        for count, template in zip(case_counts, suite.templates, strict=True)
    )
    if sum(case_counts) > MAX_CASES or character_count > MAX_CHARACTERS:
        raise InputError(
            f"{file_name} expands past the limit of {MAX_CASES:,} sentences or {MAX_CHARACTERS:,} "
            "characters. Use fewer fillers, terms or templates."
        )
