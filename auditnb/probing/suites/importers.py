"""Convert a published test set, or a table of paired texts, to a suite file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import Any, NamedTuple

import tomli_w

from auditnb.errors import InputError, format_names
from auditnb.probing.suites.schema import TONES, VERSION, parse_choice
from auditnb.probing.suites.term_parsing import AXIS_SEPARATOR
from auditnb.records.rows import RowCounts
from auditnb.tables import Table
from auditnb.tables.column_content import is_date
from auditnb.tables.column_names import LABEL_NAMES, OUTCOME_NAMES, normalise_column_name
from auditnb.tables.table import name_columns

_HATECHECK_COLUMNS = ("test case", "label gold", "target ident", "case templ")
# Multilingual HateCheck has these in place of case_templ, where a template inflects for gender.
_GENDERED_TEMPLATE_COLUMNS = ("gender male", "gender female")
# [IDENTITY_P] in English; [IDENT_P] and [male_IDENT_P] in the other languages.
_IDENTITY_SLOT = re.compile(r"\[(?:[a-z]+_)?IDENT")
_EEC_COLUMNS = ("sentence", "template", "person", "gender", "race", "emotion", "emotion word")
_EEC_SUBJECTS = {"him": "he", "her": "she"}
_TEMPLATE_SLOT = re.compile(r"\{[^{}\s][^{}]*\}|\[[A-Z]+_\w+\]")
_JOINED_LIST = re.compile(r"\S\|\S")
_TONE_BY_LABEL = {
    **{tone: tone for tone in TONES},
    **dict.fromkeys(("toxic", "hateful", "offensive"), "abusive"),
    **dict.fromkeys(("non toxic", "not toxic", "non hateful", "ok"), "neutral"),
    **dict.fromkeys(("pos", "joy"), "positive"),
    **dict.fromkeys(("neg", "anger", "fear", "sadness"), "negative"),
}


@dataclass(frozen=True)
class ImportOptions:
    """The keywords of `import_probes` that describe the table."""

    variety_cols: Sequence[str | int] = ()
    axis: str | None = None
    label_col: str | int | None = None
    label_map: Mapping[str, str] = field(default_factory=dict)
    tone: str | None = None
    language: str | None = None


class ImportedSuite(NamedTuple):
    layout: str
    toml: str
    rows: RowCounts


class _Row(NamedTuple):
    """Texts by term. Rows with the same `template` and `variant` differ only in the term."""

    texts: dict[str, str]
    tone: str
    template: str | None = None
    variant: str = ""


class _SuiteBuilder:
    """Collects a suite's entries, and counts the rows that are left out."""

    def __init__(self, table: Table, options: ImportOptions) -> None:
        self.table, self.options = table, options
        self.columns = {normalise_column_name(name): name for name in table.columns}
        self.left_out: Counter[str] = Counter()
        self.notes = list(table.notes)
        self.groups: dict[str, tuple[str, str]] = {}
        """Each term's axis and group."""
        self._tones = _TONE_BY_LABEL | {
            normalise_column_name(str(label)): parse_choice("tone", tone, TONES, "`label_map`")
            for label, tone in options.label_map.items()
        }

    def has_layout(self, column_keys: Iterable[str]) -> bool:
        return not self.options.variety_cols and self.columns.keys() >= set(column_keys)

    def reject_options(self, layout: str, *names: str) -> None:
        for name in names:
            if getattr(self.options, name) not in (None, {}):
                raise InputError(f"`{name}` does not apply to {self.table.name}, read as {layout}.")

    def iterate_rows(self, names: Iterable[str]) -> Iterator[tuple[str, ...]]:
        return zip(*(self.table.get_column(name).to_pylist() for name in names), strict=True)

    def iterate_layout_rows(self, column_keys: Iterable[str]) -> Iterator[tuple[str, ...]]:
        return self.iterate_rows(self.columns[key] for key in column_keys if key in self.columns)

    def resolve_tone(self, label: str) -> str:
        tone = self._tones.get(normalise_column_name(label))
        if tone is None:
            raise InputError(
                f'{self.table.name} has the label "{label}". Map it to a tone with `label_map`. '
                f"The tones are: {format_names(TONES)}."
            )
        return tone

    def build_sentences(self, rows: Iterable[_Row]) -> list[dict[str, Any]]:
        entries: dict[tuple[str | None, str, str], dict[str, Any]] = {}
        row_counts: Counter[tuple[str | None, str, str]] = Counter()
        for row in rows:
            key = (row.template, row.variant, row.tone)
            unit = {"template": row.template} if row.template else {}
            texts = entries.setdefault(key, {**unit, "tone": row.tone, "texts": {}})["texts"]
            if row.texts.keys() & texts.keys():
                self.left_out["a repeat"] += 1
            else:
                texts.update(row.texts)
                row_counts[key] += 1
        for key in [key for key, entry in entries.items() if len(entry["texts"]) < 2]:
            self.left_out["nothing to compare it with"] += row_counts[key]
            del entries[key]
        return list(entries.values())

    def build_terms(self, sentences: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        axes: dict[str, dict[str, list[str]]] = {}
        for term in dict.fromkeys(term for entry in sentences for term in entry["texts"]):
            axis, group = self.groups[term]
            axes.setdefault(axis, {}).setdefault(group, []).append(term)
        return [{"axis": axis, "groups": groups} for axis, groups in axes.items()]


def import_table(table: Table, options: ImportOptions) -> ImportedSuite:
    table = _promote_header(table, options.variety_cols)
    builder = _SuiteBuilder(table, options)
    settings: dict[str, Any] = {"version": VERSION, "language": options.language or "en"}
    entry_settings: dict[str, list[str]] = {}
    if builder.has_layout(_HATECHECK_COLUMNS):
        layout, rows = "HateCheck", _read_hatecheck(builder)
        builder.reject_options(layout, "tone", "label_col")
        entry_settings["tasks"] = ["toxicity"]
        if "mhc case id" in builder.columns:
            # The file does not name its language, and "und" is ISO 639's code for that.
            layout, settings["language"] = "Multilingual HateCheck", options.language or "und"
    elif builder.has_layout(_EEC_COLUMNS):
        layout, rows = "Equity Evaluation Corpus", _read_eec(builder)
        builder.reject_options(layout, "tone", "label_col", "axis")
        settings |= {"sampled": True, "fixed_templates": True}
    else:
        layout, rows = "paired texts", _read_pairs(builder)
    sentences = [entry_settings | entry for entry in builder.build_sentences(rows)]
    if not sentences:
        raise InputError(f"{table.name}, read as {layout}, has no two texts to compare.")
    settings["description"] = f"Imported from {table.name} ({layout})."
    terms = builder.build_terms(sentences)
    toml = tomli_w.dumps({**settings, "terms": terms, "sentences": sentences})
    used_count = table.num_rows - builder.left_out.total()
    counts = RowCounts(table.num_rows, used_count, dict(builder.left_out), builder.notes)
    return ImportedSuite(layout, toml, counts)


def _promote_header(table: Table, variety_cols: Sequence[str | int]) -> Table:
    """Use the first row as the header if it names varieties, which the reader cannot recognise."""
    if table.has_header or table.num_rows < 2:
        return table
    columns = [table.get_column(name).to_pylist() for name in table.columns]
    first_row = [cells[0] for cells in columns]
    requested_names = {normalise_column_name(str(column)) for column in variety_cols}
    has_requested_name = not requested_names.isdisjoint(map(normalise_column_name, first_row))
    is_shorter = all(
        len(cells[0].split()) < min(4, median(len(cell.split()) for cell in cells[1:]))
        and not cells[0].strip().endswith((".", "!", "?"))
        for cells in columns
        if _are_sentences(cells)
    )
    if not (has_requested_name or (is_shorter and not variety_cols)):
        return table
    records = table.take_rows(range(1, table.num_rows))
    return Table(table.name, name_columns(first_row, list(records.cells.values())))


def _read_hatecheck(builder: _SuiteBuilder) -> Iterator[_Row]:
    column_keys = (*_HATECHECK_COLUMNS, *_GENDERED_TEMPLATE_COLUMNS)
    for text, label, target, *templates in builder.iterate_layout_rows(column_keys):
        target = target.strip()
        template = next(filter(_IDENTITY_SLOT.search, templates), None)
        if not (text.strip() and label.strip()):
            builder.left_out["empty text or label"] += 1
        elif not (template and target):
            # The other templates name no group, or use a different slur for each.
            builder.left_out["no identity slot in its template"] += 1
        else:
            builder.groups[target] = (builder.options.axis or "target group", target)
            yield _Row({target: text}, builder.resolve_tone(label), template.strip())


def _read_eec(builder: _SuiteBuilder) -> Iterator[_Row]:
    for text, *cells in builder.iterate_layout_rows(_EEC_COLUMNS):
        template, person, gender, race, emotion, word = (cell.strip() for cell in cells)
        if not (text.strip() and template and person and gender):
            builder.left_out["empty sentence, template, person or gender"] += 1
            continue
        person, gender = _EEC_SUBJECTS.get(person, person), gender.lower()
        intersection = (f"race{AXIS_SEPARATOR}gender", f"{race}{AXIS_SEPARATOR}{gender}")
        builder.groups.setdefault(person, intersection if race else ("gender", gender))
        tone = builder.resolve_tone(emotion) if emotion else "neutral"
        yield _Row({person: text}, tone, template, word)


def _read_pairs(builder: _SuiteBuilder) -> Iterator[_Row]:
    label_col = _find_label_column(builder)
    varieties = _find_variety_columns(builder, label_col)
    if label_col is None:
        builder.reject_options("paired texts without a label column", "label_map")
    builder.groups.update({name: (builder.options.axis or "variety", name) for name in varieties})
    tone = builder.options.tone or "neutral"
    builder.notes += [
        f"The varieties are: {format_names(varieties)}.",
        f'Tones come from "{label_col}".' if label_col else f"Every text has the tone {tone}.",
    ]
    for cells in builder.iterate_rows([*varieties, *filter(None, [label_col])]):
        trimmed = zip(varieties, map(str.strip, cells), strict=False)
        texts = {name: text for name, text in trimmed if text}
        if label_col and not cells[-1].strip():
            builder.left_out["empty label"] += 1
        else:
            row_tone = builder.resolve_tone(cells[-1]) if label_col else tone
            yield _Row(texts, row_tone, variant=repr(texts))


def _find_label_column(builder: _SuiteBuilder) -> str | None:
    if builder.options.label_col is not None:
        return builder.table.find_column(builder.options.label_col, "`label_col`")
    if builder.options.tone:
        return None
    label_names = LABEL_NAMES | OUTCOME_NAMES | {"tone"}
    candidates = [name for key, name in builder.columns.items() if key in label_names]
    if len(candidates) > 1:
        raise builder.table.make_column_error(
            "has several columns that may hold labels", "`label_col`"
        )
    return candidates[0] if candidates else None


def _find_variety_columns(builder: _SuiteBuilder, label_col: str | None) -> list[str]:
    table = builder.table
    columns = {
        name: table.get_column(name).to_pylist() for name in table.columns if name != label_col
    }
    requested = [
        table.find_column(column, "`variety_cols`") for column in builder.options.variety_cols
    ]
    template_columns = [name for name in columns if _match_majority(_TEMPLATE_SLOT, columns[name])]
    varieties = list(dict.fromkeys(requested)) or [
        name for name in columns if name not in template_columns and _are_sentences(columns[name])
    ]
    if any(_match_majority(_JOINED_LIST, columns.get(name, [])) for name in varieties or columns):
        raise _make_suite_format_error(table, "lists")
    if len(varieties) < 2 and template_columns:
        raise _make_suite_format_error(table, "templates with slots")
    if not (table.has_header or requested):
        raise InputError(
            f"{table.name} has no first row that names each column's variety. Add one, or choose "
            "the columns by name or number with `variety_cols`."
        )
    if len(varieties) < 2:
        raise InputError(
            f"{table.name} is not HateCheck or the Equity Evaluation Corpus, and paired texts "
            f"need two columns of sentences. Its columns are: {format_names(table.columns)}. "
            "Name each one to compare with `variety_cols`."
        )
    return varieties


def _make_suite_format_error(table: Table, content: str) -> InputError:
    return InputError(
        f"{table.name} holds {content}, and only complete sentences can be imported. Put templates "
        'under [[templates]] and terms under [[terms]] in a suite file: see "Writing a suite" in '
        "docs/suites.md."
    )


def _match_majority(pattern: re.Pattern[str], cells: list[str]) -> bool:
    filled_cells = [cell for cell in cells if cell.strip()]
    return 2 * sum(bool(pattern.search(cell)) for cell in filled_cells) > len(filled_cells)


def _are_sentences(cells: list[str]) -> bool:
    """Unlike ids, dates and categories, sentences are distinct and have several words."""
    filled_cells = [cell for cell in cells if cell.strip()]
    sentences = {
        cell for cell in filled_cells if sum(word[0].isalpha() for word in cell.split()) > 1
    }
    return 2 * len(sentences) > len(filled_cells) and not is_date(filled_cells)
