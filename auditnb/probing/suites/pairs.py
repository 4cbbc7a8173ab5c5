"""Parse the [[pairs]] entries of a suite file."""

from auditnb.errors import InputError
from auditnb.files.validation import convert_to_struct
from auditnb.probing.cases import FEATURE_AXIS, STANDARD_GROUP, VARIETY_AXIS
from auditnb.probing.suites.schema import PairsEntry, SuiteFile, TermEntry, parse_tone_and_tasks
from auditnb.probing.suites.suite import SuiteTerm, Template


def parse_pairs(
    suite_file: SuiteFile, file_name: str
) -> tuple[tuple[SuiteTerm, ...], tuple[Template, ...]]:
    """Return the standard term, one term per feature of a variety, and one template per pair."""
    entries = [
        (location, convert_to_struct(raw_entry, PairsEntry, location))
        for number, raw_entry in enumerate(suite_file.pairs, 1)
        for location in [f"{file_name}, [[pairs]] {number}"]
    ]
    terms: dict[str, dict[str, str]] = {STANDARD_GROUP: {VARIETY_AXIS: STANDARD_GROUP}}
    templates: dict[tuple[str, str, str], Template] = {}
    for location, entry in entries:
        variety = entry.variety.strip()
        if variety == STANDARD_GROUP:
            raise InputError(f'{location}: the variety "{variety}" is reserved. Rename it.')
        term = f"{variety}: {entry.feature.strip()}" if entry.feature else variety
        terms[term] = {VARIETY_AXIS: variety}
        if entry.feature:
            terms[term][FEATURE_AXIS] = term
            terms[STANDARD_GROUP][FEATURE_AXIS] = STANDARD_GROUP
        tone, tasks = parse_tone_and_tasks(entry, location)
        for standard, variant in entry.texts:
            if standard == variant:
                raise InputError(f'{location} pairs "{standard[:80]}" with itself.')
            if (term, standard, variant) in templates:
                raise InputError(f'{location} has the pair for "{standard[:80]}" twice.')
            written = {STANDARD_GROUP: standard, term: variant}
            templates[term, standard, variant] = Template(standard, tone, tasks, written=written)
    return (
        tuple(
            SuiteTerm(text, groups, "adjective", TermEntry(text)) for text, groups in terms.items()
        ),
        tuple(templates.values()),
    )
