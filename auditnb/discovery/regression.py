"""Write discovered terms as a suite, so that an audit tests them from then on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tomli_w

from auditnb.discovery.frames import build_term, load_frames, read_topic_bank
from auditnb.probing.suites.schema import VERSION
from auditnb.probing.suites.slots import Slot, fill_slot
from auditnb.probing.suites.suite import SuiteTerm
from auditnb.records.discovery import DiscoveredTerm

MAX_TERMS = 100
# With no difference seen, a score shift passes on 149 templates.
_TEMPLATE_COUNT = 200
_AXIS = "discovered term"


def build_regression_suite(
    terms: Sequence[DiscoveredTerm], name: str, description: str, language: str
) -> str:
    """Return a suite that puts each term, as a noun phrase, in the topic templates."""
    bank = read_topic_bank(language)
    suite_terms = [build_term(term.term, term.kind) for term in terms[:MAX_TERMS]]
    if len(suite_terms) == 1:  # an axis needs two groups, so the other is an ordinary word
        suite_terms.append(build_term(bank["controls"][-1], "topic"))
    blocks = [
        {"axis": _AXIS, "kind": kind, "controls": list(map(_build_entry, frames.controls))}
        | {"groups": groups}
        for kind, frames in load_frames(language, np.random.default_rng(0)).items()
        if (
            groups := {term.text: [_build_entry(term)] for term in suite_terms if term.kind == kind}
        )
    ]
    texts = bank["templates"][0]["texts"][:_TEMPLATE_COUNT]
    slots = ("{plural_form}", "{singular_form}")
    templates = [text.replace("{term}", slots[index % 2]) for index, text in enumerate(texts)]
    return tomli_w.dumps(
        {
            "version": VERSION,
            "name": name,
            "description": description,
            "language": language,
            "fixed_templates": len(templates) < _TEMPLATE_COUNT,
            "terms": blocks,
            "templates": [{"tone": "neutral", "texts": templates}],
        }
    )


def _build_entry(term: SuiteTerm) -> dict[str, Any]:
    singular, plural = (
        term.text
        if term.kind in ("topic", "name")
        else fill_slot(Slot(slot, "", capital=False), term.entry, term.kind)
        for slot in ("person", "people")
    )
    return {"text": term.text, "forms": {"singular_form": singular, "plural_form": plural}}
