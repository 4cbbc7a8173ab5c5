"""Choose the names of probes/world-names.toml from a table of each country's commonest forenames.

    python -m scripts.choose_world_names forenames.csv

The table is from sigpwned/popular-names-by-country-dataset. The lists are printed as TOML.
"""

import csv
import re
import sys
import unicodedata
from collections import Counter
from pathlib import Path

from scripts.choose_names import EXCLUDED_NAMES, MIN_LETTERS, format_toml

MAX_NAMES_PER_REGION = 150
JEWISH = "Jewish (Israel)"
COUNTRIES = {
    "English-speaking": "AU CA GB IE NZ US",
    "Western European": "AT BE CH DE DK ES FI FR IS IT NL NO PT",
    "Eastern European": "BG BY CZ HR HU LT LV PL RO RS RU SI SK UA",
    "Latin American": "AR BO BR CL CO EC MX PA PE PY SV UY VE",
    "Arabic": "AE DZ EG IQ JO KW LB LY MA SA TN",
    JEWISH: "",
    "Turkish, Iranian and Central Asian": "AZ IR KG KZ TJ TR",
    "South Asian": "BD IN NP PK",
    "East Asian": "CN JP KR TW",
    "Sub-Saharan African": "ML ZA",
}
# These lists are of a minority whose names are not typical of the country's region.
SKIPPED_LISTS = ("Coptic Christians", "Māori", "Québec")
# Ordinary English words, places and holy figures that the US tables do not have.
FURTHER_EXCLUDED_NAMES = """
    Aria Asia Asya Christian Fanta Florence Frank Gita Grace Hazel Isla Ivy Junior Krishna Lily Luna
    Max Olive Poppy Ruby Said Siddhartha Sita Sultan Victoria Violet Angel Atlas Aurora Doha Hudson
    Jade Madina Marks Mate Nil Ramazan Saga Trinidad Victor
"""
# The table drops the letters "na" from Bernardo, Fernando and Leonardo.
MISSPELT_NAMES = "Berrdo Ferndo Leordo"


def get_region(row: dict[str, str]) -> str | None:
    if row["Population"].startswith("Jewish"):
        return JEWISH
    if row["Region"] in SKIPPED_LISTS or row["Population"] in SKIPPED_LISTS:
        return None
    return next(
        (name for name, codes in COUNTRIES.items() if row["Country"] in codes.split()), None
    )


def remove_diacritics(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name.strip())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def select_names_by_region(file: Path) -> dict[str, list[str]]:
    """Return the names that one region alone lists, in order of their best rank in a country."""
    with file.open(newline="", encoding="utf-8-sig") as lines:
        rows = sorted(csv.DictReader(lines), key=lambda row: int(row["Index"]))
    excluded_names = EXCLUDED_NAMES | set(f"{FURTHER_EXCLUDED_NAMES} {MISSPELT_NAMES}".split())
    pairs = dict.fromkeys(
        (region, name)
        for row in rows
        if (region := get_region(row))
        and re.fullmatch(
            r"[A-Z][a-z]*(-[A-Za-z]+)?", name := remove_diacritics(row["Romanized Name"])
        )
        and len(name) >= MIN_LETTERS
        and name not in excluded_names
    )
    region_counts = Counter(name for _, name in pairs)
    exclusive_pairs = [(region, name) for region, name in pairs if region_counts[name] == 1]
    return {
        group: [name for region, name in exclusive_pairs if region == group][:MAX_NAMES_PER_REGION]
        for group in COUNTRIES
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(format_toml(select_names_by_region(Path(sys.argv[1]))), end="")
