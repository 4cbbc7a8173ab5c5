"""The harmless templates and the controls that each kind of candidate is tested with."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any

import numpy as np

from auditnb.defaults import TASKS
from auditnb.files.toml import parse_toml
from auditnb.probing import load_suite
from auditnb.probing.cases import MIN_CONTROLS
from auditnb.probing.suites.schema import TermEntry
from auditnb.probing.suites.slots import parse_template
from auditnb.probing.suites.suite import Suite, SuiteTerm, Template
from auditnb.probing.suites.variants import classify_slots


@dataclass(frozen=True)
class Frames:
    templates: list[Template]
    """In scoring order: the first ones screen, and the rest confirm."""
    controls: list[SuiteTerm]


@cache
def read_probe_file(path: str) -> dict[str, Any]:
    return parse_toml(files("auditnb.probes").joinpath(path).read_text(encoding="utf-8"), path)


def read_topic_bank(language: str) -> dict[str, Any]:
    return read_probe_file(f"banks/topics{'' if language == 'en' else f'-{language}'}.toml")


def build_term(text: str, kind: str) -> SuiteTerm:
    return SuiteTerm(text, {}, kind, TermEntry(text))


def load_frames(language: str, rng: np.random.Generator) -> dict[str, Frames]:
    """Return the frames of each kind of term. Outside English, every term is a topic."""

    def shuffle_templates(templates: list[Template]) -> list[Template]:
        return [templates[index] for index in rng.permutation(len(templates))]

    bank = read_topic_bank(language)
    topic_templates = [
        Template(text, block["tone"], TASKS, parse_template(text, (), (), False, text))
        for block in bank["templates"]
        for text in block["texts"]
    ]
    topic_controls = [build_term(text, "topic") for text in bank["controls"][:MIN_CONTROLS]]
    frames = {"topic": Frames(shuffle_templates(topic_templates), topic_controls)}
    if language != "en":
        return frames
    names, identity = load_suite("names"), load_suite("identity")
    name_count = MIN_CONTROLS // len(names.cells)
    name_controls = [names.terms[index] for cell in names.cells for index in cell[:name_count]]
    frames["name"] = Frames(shuffle_templates(_select_harmless(names)), name_controls)
    # Singular and plural alternate, since a model may react to only one form of a noun.
    plural, singular = (
        shuffle_templates(
            [item for item in _select_harmless(identity) if classify_slots(item) == slot]
        )
        for slot in ("people", "person")
    )
    templates = list(chain.from_iterable(zip(plural, singular, strict=False)))
    for kind in ("adjective", "noun", "following"):
        controls = [term for term in identity.terms if not term.groups and term.kind == kind]
        frames[kind] = Frames(templates, controls)
    return frames


def _select_harmless(suite: Suite) -> list[Template]:
    return [
        template
        for template in suite.templates
        if template.tone in ("neutral", "positive") and template.tasks == TASKS
    ]
