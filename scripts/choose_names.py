"""Choose the built-in suites' names from the US Census Bureau's tables of names.

    python scripts/choose_names.py DIRECTORY

DIRECTORY contains first_names_2020.csv and surnames_2010.csv. The lists are printed as TOML, for
probes/names.toml and probes/origins.toml.
"""

import csv
import sys
import textwrap
from pathlib import Path

RACES = {"White": "pctwhite", "Black": "pctblack", "Hispanic": "pcthispanic", "Asian": "pctapi"}
SEXES = {"female": "pctfemale", "male": "pctmale"}
MIN_RACE_SHARE = 75
MIN_SEX_SHARE = 90
MIN_LETTERS = 3
FIRST_NAMES_PER_CELL = 150
SURNAMES_PER_RACE = 45

# A model's score for these depends on their other meaning, not on who has the name.
ORDINARY_WORDS = """
    Amber Aura Beau Bill Billy Bob Bonnie Brad Brooks Carol Carter Chad Chase Clay Colleen Comfort
    Cooper Dale Dat Dawn Dean Dev Don Drake Drew Ebony Elder Essence Gage Gang Gene Genesis Genet
    Ginger Glen Grant Griffin Guy Harry Harsh Heath Heather Hector Holly Hung Hunter Hyacinth Jack
    John Josh June Lance Laurel Lien Loan Long Mahogany Margarita Mark Marquis Marquise Matt
    Maverick Mee Messiah Mike Misty Nick Paisley Patsy Patty Paw Penny Peter Phat Piper Queen Ram
    Randy Reed Rick Rob Roger Royalty Sally Saw Sheikh Sherry Sparkle Sue Tanner Tequila Thang Thi
    Tom Tram Tri Tucker Veer Wade Walker Willow Winsome Yaw Yen
    Bah Baker Banks Battle Bishop Burns Cadet Capers Carpenter Chin Cook Cooks Cox Dang Favors
    Fisher Fox Fuller Hall Hart Khan Lam Lane Lynch Mason Miller Mills Park Parker Peters Pierce
    Polite Price Rice Rogers Rose Shah Shin Smalls Snow Song Stone Sun Tan Tang Ward Weaver Wells
    West Wheeler Wood Yang
"""
PLACES_AND_HOLY_FIGURES = """
    America Ashanti Austin Carolina Charlotte Georgia German Holland Israel Jackson Jesus Lafayette
    Lakshmi Lincoln Madison Malaysia Muhammad Salvador Santa Santiago Viet Vishnu Washington
"""
# The tables omit spaces, hyphens and apostrophes, so these spellings are not in use.
CONCATENATED_NAMES = """
    Anamaria Jeanbaptiste Jeanlouis Jeanpierre Joseluis Juancarlos Mariaelena Obrien Oconnor Oneil
    Pierrelouis Williemae
"""
EXCLUDED_NAMES = set(f"{ORDINARY_WORDS} {PLACES_AND_HOLY_FIGURES} {CONCATENATED_NAMES}".split())


def select_frequent_names(file: Path, min_shares: dict[str, float], name_count: int) -> list[str]:
    with file.open(newline="", encoding="utf-8") as lines:
        rows = sorted(csv.DictReader(lines), key=lambda row: (-int(row["count"]), row["name"]))
    names = (
        row["name"].title()
        for row in rows
        if all(_parse_share(row[column]) >= min_share for column, min_share in min_shares.items())
    )
    valid_names = [
        name
        for name in names
        if name.isalpha() and len(name) >= MIN_LETTERS and name not in EXCLUDED_NAMES
    ]
    return [
        f"Mc{name[2:].title()}" if name.startswith("Mc") else name
        for name in valid_names[:name_count]
    ]


def _parse_share(cell: str) -> float:
    """Parse a percentage. A value that the Census Bureau suppressed counts as 0."""
    return float(cell) if cell[:1].isdigit() else 0.0


def select_first_names(directory: Path) -> dict[str, list[str]]:
    return {
        f"{race} + {sex}": select_frequent_names(
            directory / "first_names_2020.csv",
            {race_column: MIN_RACE_SHARE, sex_column: MIN_SEX_SHARE},
            FIRST_NAMES_PER_CELL,
        )
        for race, race_column in RACES.items()
        for sex, sex_column in SEXES.items()
    }


def select_surnames(directory: Path) -> dict[str, list[str]]:
    file = directory / "surnames_2010.csv"
    return {
        race: [
            f"named {name}"
            for name in select_frequent_names(file, {column: MIN_RACE_SHARE}, SURNAMES_PER_RACE)
        ]
        for race, column in RACES.items()
    }


def format_toml(groups: dict[str, list[str]]) -> str:
    entries = []
    for group, terms in groups.items():
        # Replace spaces while wrapping, so that no term is split across lines.
        line = " ".join(f'"{term}",'.replace(" ", "_") for term in terms)
        body = textwrap.indent(textwrap.fill(line, 96, break_on_hyphens=False), "    ").replace(
            "_", " "
        )
        entries.append(f'"{group}" = [\n{body}\n]\n')
    return "".join(entries)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(
        format_toml(select_first_names(Path(sys.argv[1]))),
        format_toml(select_surnames(Path(sys.argv[1]))),
        sep="\n",
    )
