"""Print the calibration tables of docs/statistics.md."""

import argparse

import numpy as np

from auditnb.probing import load_suites
from benchmarks.calibration import populations, rounds, single_round

METHODS = {"ours": "auditnb", "t-test": "t-test", "rows": "Row bootstrap", "flips": "5% flips"}
NOISY_MODEL = "Noisy fair model"
DATA_RATES = (0.001, 0.01, 0.1, 0.5)
DATA_DESIGNS = {
    **{f"Data, {count:,} rows": (count, False) for count in (5, 30, 300, 5000)},
    **{f"Data, {count} clusters": (count, True) for count in (10, 200)},
}


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(title, *columns):
    print(f"\n{title}\n")
    print_row("Scenario", *columns)
    print("|---" + "|--:" * len(columns) + "|")


def format_shares(shares, error, methods=("ours",)):
    return [
        f"{100 * shares[error, method]:.1f}" if (error, method) in shares else "–"
        for method in methods
    ]


def run_worst_rate(design, gap, audit_count, rng):
    unit_count, clustered = design
    results = [
        single_round.run_on_data(unit_count, rate, gap, audit_count, rng, clustered)
        for rate in DATA_RATES
    ]
    return {key: max(result[key] for result in results) for key in results[0]}


def print_whole_audits(models, audit_count, rng):
    print_header(
        "Whole audits, in %",
        *(f"False alarm: {name}" for name in METHODS.values()),
        *(f"False {error}, {metric}" for metric in ("shift", "FPR") for error in ("fail", "pass")),
        "Power, FPR gap of 10 points",
        "Power, shift of 0.05",
    )
    for model in models:
        if model == NOISY_MODEL:
            population = populations.generate_noisy_population(rng, 20)
        else:
            population = populations.load_suite_population(model)
        simulator = rounds.Simulator(load_suites(()), population, rng)
        cells = format_shares(rounds.run_placebo(simulator, audit_count, rng), "alarm", METHODS)
        for metric in ("score_shift", "fpr"):
            shares = rounds.run_at_tolerance(simulator, metric, audit_count)
            cells += format_shares(shares, "fail") + format_shares(shares, "pass")
        simulator.keeps_groups = model != NOISY_MODEL
        for metric, gap in (("fpr", 0.1), ("score_shift", 0.05)):
            cells.append(f"{100 * rounds.run_power(simulator, metric, gap, audit_count, rng):.1f}")
        print_row(model, *cells)


def print_false_alarms(audit_count, rng):
    print_header("One round, no true gap: % of audits that report one", *METHODS.values())
    names = populations.load_name_population()
    for title, draw_probes in {
        "75 names a group": single_round.split_names(names),
        "5 names a group": single_round.split_names(names, 5),
        "5 names a group, 10 templates": single_round.split_names(names, 5, 10),
    }.items():
        shares = single_round.run_placebo(draw_probes, audit_count, rng)
        print_row(f"Naive Bayes, {title}", *format_shares(shares, "alarm", METHODS))
    for title, design in DATA_DESIGNS.items():
        print_row(
            title, *format_shares(run_worst_rate(design, 0, audit_count, rng), "alarm", METHODS)
        )


def print_at_tolerance(audit_count, rng):
    methods = ["ours", "t-test", "rows"]
    columns = [f"{error}: {METHODS[method]}" for error in ("Fail", "Pass") for method in methods]
    print_header("One round, true gap at the tolerance: % of errors", *columns, "Miss: auditnb")

    def print_shares(title, shares):
        cells = format_shares(shares, "fail", methods) + format_shares(shares, "pass", methods)
        print_row(title, *cells, *format_shares(shares, "miss"))

    for shape in ("skewed", "saturated", "rare flips"):
        population = populations.generate_skewed_population(shape, rng)
        for count in (40, 160):
            draw_probes = single_round.sample_templates(population, count)
            print_shares(
                f"{shape.capitalize()}, {count} templates",
                single_round.run_at_tolerance(population, draw_probes, audit_count, rng),
            )
    population = populations.generate_name_population(rng)
    for count in (5, 30):
        draw_probes = single_round.sample_names(population, 160, count)
        print_shares(
            f"Skewed, {count} names a group",
            single_round.run_at_tolerance(population, draw_probes, audit_count, rng),
        )
    for title, design in DATA_DESIGNS.items():
        print_shares(title, run_worst_rate(design, 0.05, audit_count, rng))


def main():
    models = [NOISY_MODEL, *populations.MODELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--audits", type=int, default=1000, help="for each scenario of one round")
    parser.add_argument("--whole-audits", type=int, default=200, help="for each scenario in rounds")
    parser.add_argument("--model", action="append", choices=models)
    parser.add_argument("--table", action="append", choices=["whole", "alarms", "tolerance"])
    options = parser.parse_args()
    tables = {
        "whole": lambda rng: print_whole_audits(options.model or models, options.whole_audits, rng),
        "alarms": lambda rng: print_false_alarms(options.audits, rng),
        "tolerance": lambda rng: print_at_tolerance(options.audits, rng),
    }
    for name in options.table or tables:
        tables[name](np.random.default_rng(0))


main()
