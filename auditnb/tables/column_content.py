"""Classify a column by a sample of its non-empty cells."""

import re

_DATE_WORDS = (
    "(?:mon|tue|wed|thu|fri|sat|sun)(?:day|s|sday|nesday|rs|rsday|urday)?"
    "|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|[ap]m|utc|gmt|[a-z]{1,2}[sd]t|cet|t|z|st|nd|rd|th|at"
)
_DATE = re.compile(rf"(?=.*\d\W\D*\d)(?:[\d\s,./:+-]|(?:{_DATE_WORDS})(?![a-z]))++", re.IGNORECASE)
_MAX_DATE_LENGTH = 60


def compute_mean_word_count(cells: list[str]) -> float:
    # Scripts without spaces take about three bytes per character.
    counts = (len(cell.split()) if cell.isascii() else len(cell.encode()) / 8 for cell in cells)
    return sum(counts) / max(len(cells), 1)


def is_categorical(cells: list[str]) -> bool:
    return len(cells) >= 2 * len({cell.casefold() for cell in cells}) > 0


def is_row_number(cells: list[str]) -> bool:
    return len(set(cells)) == len(cells) > 2 and all(map(str.isdecimal, cells))


def is_date(cells: list[str]) -> bool:
    """Detect dates and times. A number or a list of ids has no word, slash, colon or dash."""
    dates = [
        cell
        for cell in cells
        if len(cell) <= _MAX_DATE_LENGTH
        and _DATE.fullmatch(cell)
        and re.search(r"[a-zA-Z/:]|\d-\d+-\d|\d\.\d+\.\d", cell)
    ]
    return len(dates) > len(cells) / 2


def is_free_text(cells: list[str]) -> bool:
    return compute_mean_word_count(cells) >= 2 and not is_categorical(cells) and not is_date(cells)
