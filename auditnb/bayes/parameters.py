"""Conversion between a model's keyword arguments and its `Settings`. Named files are read here."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from auditnb.bayes.settings import Settings
from auditnb.errors import InputError, check_format_version
from auditnb.files.toml import read_toml
from auditnb.tables import read_text
from auditnb.text.phrase_search import normalise_phrase
from auditnb.text.rules import Rule
from auditnb.text.stop_words import FUNCTION_WORDS
from auditnb.text.tokenizer import tokenize

RULES_VERSION = 1
_MAX_RULES_BYTES = 50_000_000
_FEATURE_PARAMETERS = ("words", "chars", "negation", "stop_words", "masked", "rules")


def to_settings(parameters: Mapping[str, Any], tokenizer_version: int) -> Settings:
    values = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in parameters.items()
    }
    features = {name: values.pop(name) for name in _FEATURE_PARAMETERS}
    if features["words"] is None:
        features["words"] = 0 if features["chars"] else 1
    for name in ("words", "chars"):
        if isinstance(length := features[name], int):
            features[name] = (1, length) if length else None
    features["stop_words"] = _tokenize_phrases(
        _read_stop_words(features["stop_words"]), tokenizer_version
    )
    features["tokenizer_version"] = tokenizer_version
    features["masked"] = normalise_phrases(features["masked"])
    if isinstance(features["rules"], str | os.PathLike):
        features["rules"] = read_rules(Path(features["rules"]))
    try:
        return msgspec.convert({**values, "features": features}, Settings)
    except msgspec.ValidationError as error:
        reason = str(error).replace("$.features.", "").replace("$.", "")
        raise InputError(f"Invalid Naive Bayes settings: {reason}.") from None


def check_settings_apply(names: Iterable[str], candidates: Sequence[Settings]) -> None:
    """Raise InputError if a parameter in `names` has no effect under any of `candidates`."""
    for name in names:
        reasons = [_explain_no_effect(name, settings) for settings in candidates]
        if all(reasons):
            raise InputError(f"`{name}` has no effect: {reasons[0]}.")


def _explain_no_effect(name: str, settings: Settings) -> str | None:
    if settings.variant == "gaussian":
        is_used = name in ("variant", "prior", "variance_smoothing")
        return None if is_used else "a gaussian model reads no text"
    if name == "variance_smoothing":
        return "it is for `variant` gaussian"
    if name == "prior" and settings.variant == "complement":
        return "a complement model uses no prior"
    if name in ("negation", "stop_words", "drop_commonest") and not settings.features.words:
        return "it applies to word features, and `words` is 0"
    return None


def to_parameters(settings: Settings) -> dict[str, Any]:
    parameters = msgspec.structs.asdict(settings)
    features = msgspec.structs.asdict(parameters.pop("features"))
    del features["tokenizer_version"]
    return features | parameters | {"words": settings.features.words or 0}


def normalise_phrases(phrases: Iterable[str]) -> tuple[str, ...]:
    phrases = [phrases] if isinstance(phrases, str) else phrases
    return tuple(sorted({" ".join(normalise_phrase(phrase).split()) for phrase in phrases} - {""}))


def _tokenize_phrases(phrases: Iterable[str], tokenizer_version: int) -> tuple[str, ...]:
    phrases = [phrases] if isinstance(phrases, str) else phrases
    return tuple(
        sorted({word for phrase in phrases for word in tokenize(phrase, tokenizer_version)})
    )


def _read_stop_words(stop_words: Any) -> Iterable[str]:
    if not isinstance(stop_words, str | os.PathLike):
        return () if stop_words is None else stop_words
    return (
        FUNCTION_WORDS if str(stop_words).lower() == "english" else read_word_list(Path(stop_words))
    )


def read_word_list(path: Path) -> list[str]:
    """Return the lines of a word list, except comments, which start with # or ;."""
    lines = (line.strip() for line in read_text(path).splitlines())
    return [line for line in lines if line[:1] not in "#;" and tokenize(line)]


class _RulesFile(msgspec.Struct, forbid_unknown_fields=True):
    feature: list[dict[str, Any]]
    version: int = RULES_VERSION


def read_rules(path: Path) -> list[Rule]:
    """Read a rules file. Word lists are inlined, so that a model needs no other file."""
    document = read_toml(path, "rules", _MAX_RULES_BYTES)
    check_format_version(document.get("version"), RULES_VERSION, path.name)
    try:
        entries = msgspec.convert(document, _RulesFile).feature
    except msgspec.ValidationError as error:
        raise InputError(f"{path.name} is not a file of [[feature]] entries: {error}.") from None
    rules = []
    for number, entry in enumerate(entries, 1):
        try:
            if "word_list" in entry:
                list_phrases = read_word_list(
                    path.parent / msgspec.convert(entry.pop("word_list"), str)
                )
                entry["phrases"] = (
                    msgspec.convert(entry.get("phrases", []), list[str]) + list_phrases
                )
            rules.append(msgspec.convert(entry, Rule))
        except msgspec.ValidationError as error:
            raise InputError(f"{path.name}, feature {number}: {error}.") from None
    return rules
