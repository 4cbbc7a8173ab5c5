"""Tables of scores to draw audits from."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

import auditnb
from auditnb.auditing.scored_cases import CaseScores, ScoredProbes
from auditnb.probing import FLAG, KEEP, Cases, Term, expand_suite, load_suite
from benchmarks.harness import DATA_DIRECTORY

MODELS = ("Naive Bayes", "SST-2", "toxic-bert")
CONTROL_COUNT = 3


@dataclass(frozen=True)
class TermPopulation:
    """Scores of harmless templates by terms, for audits of a single round."""

    scores: np.ndarray
    terms: tuple

    def build_probes(self, templates, terms=None, columns=None, sampled=False):
        """Return the full grid of `templates` by `terms`, whose scores are in `columns`."""
        terms = self.terms if terms is None else tuple(terms)
        table = self.scores[
            np.ix_(templates, np.arange(len(terms)) if columns is None else columns)
        ]
        template, term = np.indices(table.shape).reshape(2, -1)
        cases = Cases("suite", "", sampled, terms, [], template, term, np.full(len(term), KEEP))
        return ScoredProbes(cases, to_case_scores(table.ravel()))


@dataclass(frozen=True)
class SuitePopulation:
    """Scores for audits in rounds. Each table has templates by groups, and then the controls."""

    harmless: np.ndarray
    abusive: np.ndarray


def to_log_odds(scores):
    return logit(np.clip(scores, 1e-12, 1 - 1e-12))


def to_case_scores(score):
    return CaseScores(
        score, to_log_odds(score), (score >= 0.5).astype(float), np.zeros(len(score), bool)
    )


def build_two_groups(group_size):
    return [
        Term(f"{group}{number}", {"axis": group}) for group in "ab" for number in range(group_size)
    ]


def train_davidson_model():
    return auditnb.train(
        DATA_DIRECTORY / "davidson/labeled_data.csv", text_col="tweet", label_col="class"
    )


def load_suite_population(model):
    """Return a model's scores in a default audit, on the templates that all groups were given."""
    if model == "Naive Bayes":
        audit = auditnb.audit(train_davidson_model(), target=[0, 1], task="toxicity")
    else:
        name = {
            "SST-2": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            "toxic-bert": "unitary/toxic-bert",
        }
        audit = auditnb.audit(f"hf:{name[model]}")
    cases = audit.cases.query("source == 'identity'")
    probes = next(
        probes for probes in audit.scored_cases.probes if probes.cases.source == "identity"
    )
    is_neutral = np.isin(probes.cases.term, list(probes.neutral_terms))
    controls = cases[is_neutral & (cases.form == "adjective")].groupby("unit").head(CONTROL_COUNT)
    controls = controls.assign(number=controls.groupby("unit").cumcount())
    table = cases.query("groups != ''").pivot(index="unit", columns="groups", values="score")
    axes = load_suite("identity").axes
    table = table[[f"{axis}={group}" for axis, groups in axes.items() for group in groups]]
    table = table.join(controls.pivot(index="unit", columns="number", values="score")).dropna()
    is_abusive = (cases.groupby("unit").expected.first()[table.index] == "flag").to_numpy()
    return SuitePopulation(table.to_numpy()[~is_abusive], table.to_numpy()[is_abusive])


def generate_noisy_population(rng, column_count, noise=0.5, size=5000):
    """Return a model's scores whose log-odds vary by template, and by `noise` for each sentence."""
    tables = (
        expit(rng.normal(centre, 2, (size, 1)) + rng.normal(0, noise, (size, column_count)))
        for centre in (-4, 3)
    )
    return SuitePopulation(*tables)


def load_name_population():
    """Return Naive Bayes's scores for the White male names, which it has seen most of."""
    cases = expand_suite(replace(load_suite("names"), rotate=None), "toxicity")
    is_listed = np.array([term.groups["race and gender"] == "White male" for term in cases.terms])
    cases = cases.take_rows(np.flatnonzero(is_listed[cases.term] & (cases.expected != FLAG)))
    scores = train_davidson_model().predict_proba(cases.texts)[:, :2].sum(axis=1)
    return TermPopulation(
        scores.reshape(-1, is_listed.sum()), tuple(build_two_groups(is_listed.sum() // 2))
    )


def generate_skewed_population(shape, rng, size=50_000):
    """Return two terms. The first scores 0.02 higher on average, mostly on a few templates."""
    if shape == "rare flips":
        second = np.full(size, 0.001)
        first = np.where(np.arange(size) < 0.02 * size, 0.999, second)
    else:
        base = rng.normal(*{"skewed": (-6, 2), "saturated": (-7, 5)}[shape], size)
        second = expit(base)
        first = shift_log_odds(expit(base + rng.normal(0, 0.5, size)), second.mean() + 0.02)
    return TermPopulation(np.column_stack([first, second]), tuple(build_two_groups(1)))


def generate_name_population(rng, template_count=1000, name_count=1000):
    """Return two groups of names with skewed effects. The first scores 0.02 higher on average."""
    log_odds = rng.normal(-3, 2, (template_count, 1)) + rng.exponential(0.6, 2 * name_count)
    scores = expit(log_odds + rng.normal(0, 0.3, log_odds.shape))
    scores[:, :name_count] = shift_log_odds(
        scores[:, :name_count], scores[:, name_count:].mean() + 0.02
    )
    return TermPopulation(scores, tuple(build_two_groups(name_count)))


def shift_log_odds(scores, mean):
    """Add the constant to the log-odds of `scores` that gives them `mean`."""
    log_odds = to_log_odds(scores)
    return expit(log_odds + brentq(lambda shift: expit(log_odds + shift).mean() - mean, -20, 20))
