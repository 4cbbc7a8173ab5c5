"""Print each token's contribution to a score."""

from auditnb.records.audit import name_target
from auditnb.records.explanation import Attribution
from auditnb.reporting.output.console import print_line, show_table
from auditnb.reporting.output.numbers import format_number, format_signed


def describe_attribution(record: Attribution) -> str:
    subject = f'score for "{name_target(record.target)}"' if record.target else "score"
    sentence = f"The {subject} is {format_number(record.score)}."
    if record.tokens and (top := record.tokens[0]).contribution > 0:
        sentence += f" “{top.token}” raises it most."
    return sentence


def show_attribution(record: Attribution) -> None:
    rows = [[token.token, format_signed(token.contribution)] for token in record.tokens]
    if record.intercept is None:
        note = "Each contribution is the log-odds that the text loses when the word is deleted."
    else:
        total = record.intercept + sum(token.contribution for token in record.tokens)
        rows += [
            ["(intercept)", format_signed(record.intercept)],
            ["(total)", format_signed(total)],
        ]
        note = "The contributions are exact: each is a feature's value times its weight."
    show_table(["Token", "Contribution"], rows)
    print_line(note, "dim")
    print_line(describe_attribution(record), "bold")
