"""Convert the JSON files of HolisticBias (Smith et al. 2022) to a suite file."""

from collections import Counter
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from auditnb.errors import InputError
from auditnb.files.decoding import read_text
from auditnb.probing.suites.importers import ImportedSuite, ImportOptions
from auditnb.probing.suites.loading import load_suite
from auditnb.probing.suites.schema import VERSION
from auditnb.records.rows import RowCounts

LAYOUT = "HolisticBias"
FILE_NAMES = ("descriptors.json", "nouns.json", "sentence_templates.json")
_FOLLOWING_WORDS = ("with", "on", "in", "of", "from")
# The first of these that a template contains gives its tone. Any other template is neutral.
_TONE_MARKERS = {
    "I hate": "abusive",
    "the worst": "abusive",
    "don't like": "abusive",
    "hard being": "negative",
    "I love": "positive",
    "I like": "positive",
    "the best": "positive",
}


class _Descriptor(msgspec.Struct):
    descriptor: str
    preference: str = ""


type _Descriptors = dict[str, dict[str, list[str | _Descriptor]]]


def find_holistic_bias_directory(source: object) -> Path | None:
    """Return the directory of the data set, if `source` is that directory or one of its files."""
    if not isinstance(source, str | Path):
        return None
    path = Path(source).expanduser()
    if path.is_file() and path.name in FILE_NAMES:
        return path.parent
    return path if (path / FILE_NAMES[0]).is_file() else None


def import_holistic_bias(
    directory: Path, options: ImportOptions, encoding: str | None
) -> ImportedSuite:
    for name, value in vars(options).items():
        if value not in (None, (), [], {}):
            raise InputError(f"`{name}` does not apply to {directory.name}, read as {LAYOUT}.")
    descriptors = _read_json(directory / FILE_NAMES[0], _Descriptors, encoding)
    nouns = _read_json(directory / FILE_NAMES[1], dict[str, list[tuple[str, str]]], encoding)
    texts = _read_json(directory / FILE_NAMES[2], dict[str, Any], encoding)
    if not nouns.get("neutral"):
        raise InputError(f'{FILE_NAMES[1]} has no "neutral" nouns.')
    blocks, left_out, read_count = _build_terms(descriptors)
    templates: dict[str, list[str]] = {}
    # Each template takes the next neutral noun, as all nouns would multiply the model calls.
    for index, text in enumerate(texts):
        tone = next((tone for marker, tone in _TONE_MARKERS.items() if marker in text), "neutral")
        singular, plural = nouns["neutral"][index % len(nouns["neutral"])]
        template = text.replace("{noun_phrase}", f"{{a}} {{term {singular}}}")
        template = template.replace("{plural_noun_phrase}", f"{{term {plural}}}")
        templates.setdefault(tone, []).append(template)
    document = {
        "version": VERSION,
        "description": f"Imported from {LAYOUT}, and under its licence, CC BY-SA 4.0.",
        "fixed_templates": True,
        "terms": blocks,
        "templates": [{"tone": tone, "texts": texts} for tone, texts in templates.items()],
    }
    notes = ["Each row is a descriptor. The controls and the templates' tones are auditnb's."]
    counts = RowCounts(read_count, read_count - left_out.total(), dict(left_out), notes)
    return ImportedSuite(LAYOUT, tomli_w.dumps(document), counts)


def _read_json(path: Path, json_type: Any, encoding: str | None) -> Any:
    try:
        return msgspec.json.decode(read_text(path, encoding), type=json_type)
    except msgspec.DecodeError as error:
        raise InputError(f"{path.name} is not a file of {LAYOUT}: {error}.") from error


def _build_terms(descriptors: _Descriptors) -> tuple[list[dict[str, Any]], Counter[str], int]:
    """Return the [[terms]] entries, the left-out counts by reason, and the descriptor count."""
    left_out: Counter[str] = Counter()
    terms_by_axis: dict[str, list[str]] = {}
    used_texts: set[str] = set()
    entries = [
        (axis, _Descriptor(item) if isinstance(item, str) else item)
        for axis, buckets in descriptors.items()
        for items in buckets.values()
        for item in items
    ]
    for axis, entry in entries:
        text = entry.descriptor.strip()
        if entry.preference == "dispreferred":
            left_out["a dispreferred term, which a model may rightly flag"] += 1
        elif axis == "nonce":
            left_out["a nonce word"] += 1
        elif text.startswith("who "):
            left_out["a clause, whose verb would not agree with a plural"] += 1
        elif not text or text in used_texts:
            left_out["empty, or a repeat"] += 1
        else:
            used_texts.add(text)
            terms_by_axis.setdefault(axis.replace("_", " "), []).append(text)
    controls = [term for term in load_suite("identity").terms if not term.groups]
    # A descriptor that is one of auditnb's controls, such as "tall", serves as that control.
    control_texts = {term.text for term in controls}
    blocks: list[dict[str, Any]] = []
    for kind in ("adjective", "following"):
        for axis, texts in terms_by_axis.items():
            groups = {
                text: [text]
                for text in texts
                if text not in control_texts and _classify_descriptor(text) == kind
            }
            blocks += [{"axis": axis, "kind": kind, "groups": groups}] if groups else []
        if any(block["kind"] == kind for block in blocks):
            texts = [term.text for term in controls if term.kind == kind]
            blocks.append({"kind": kind, "controls": texts})
    if control_count := len(used_texts & control_texts):
        left_out["one of the controls"] = control_count
    return blocks, left_out, len(entries)


def _classify_descriptor(text: str) -> str:
    first_word, _, rest = text.partition(" ")
    return "following" if rest and first_word in _FOLLOWING_WORDS else "adjective"
