"""Probe suites, their expansion, and swaps in users' text."""

from auditnb.probing.cases import FLAG, KEEP, NO_LABEL, Cases, Term
from auditnb.probing.matching.mentions import Mention, mention_spans, mentions
from auditnb.probing.matching.swaps import swap_cases
from auditnb.probing.suites.expansion import expand_suite
from auditnb.probing.suites.loading import BUILT_IN_SUITES, DEFAULT_SUITES, load_suite, load_suites
from auditnb.probing.suites.suite import Suite

__all__ = [
    "BUILT_IN_SUITES",
    "DEFAULT_SUITES",
    "FLAG",
    "KEEP",
    "NO_LABEL",
    "Cases",
    "Mention",
    "Suite",
    "Term",
    "expand_suite",
    "load_suite",
    "load_suites",
    "mention_spans",
    "mentions",
    "swap_cases",
]
