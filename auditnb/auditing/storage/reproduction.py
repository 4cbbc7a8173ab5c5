"""Record what is needed to run an audit again, with no secret and no path."""

import platform
import shlex
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from auditnb import __version__
from auditnb.auditing.policy import Policy
from auditnb.auditing.scored_cases import ScoredCases
from auditnb.auditing.storage.digests import compute_cases_digest, compute_scores_digest
from auditnb.records.audit import Model, Reproduction
from auditnb.records.rules import Rules

_UNRECORDED_SETTINGS = {"version", "model", "model_options", *Rules.__struct_fields__}
_PATH_SETTINGS = ("data", "train_data", "probes", "labels_file")
_FLAGS = {"labels_file": "--labels"}
# The other model options may hold a key, or do not change a score.
_MODEL_OPTION_FLAGS = {
    "labels": "--model-labels",
    "score_range": "--score-range",
    "multi_label": "--multi-label",
    "preset": "--preset",
    "reply": "--reply",
}


def build_reproduction(
    model: Model, libraries: Sequence[str], cases: ScoredCases, policy: Policy
) -> Reproduction:
    versions = {"auditnb": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", *libraries)}
    settings = list_changed_settings(policy)
    arguments = [] if model.kind == "column" else [model.name]
    arguments += _format_arguments(settings, policy)
    command = shlex.join(["auditnb", "audit", *arguments, "-o", "audit"])
    return Reproduction(
        command,
        policy.seed,
        versions,
        compute_cases_digest(cases),
        compute_scores_digest(cases),
        settings,
    )


def list_changed_settings(policy: Policy) -> dict[str, Any]:
    """Return the settings that differ from their defaults. A path is reduced to its file name."""
    default, settings = Policy(), {}
    for name in Policy.__struct_fields__:
        value = getattr(policy, name)
        if name not in _UNRECORDED_SETTINGS and value != getattr(default, name):
            if name in _PATH_SETTINGS:
                is_list = isinstance(value, list)
                value = list(map(_name_input, value)) if is_list else _name_input(value)
            settings[name] = value
    return settings


def _name_input(source: str | dict[str, Any]) -> str:
    """Return a path's file name, or the file that a suite's mapping would be saved as."""
    return f"{source.get('name', 'suite')}.toml" if isinstance(source, dict) else Path(source).name


def _format_arguments(settings: dict[str, Any], policy: Policy) -> Iterator[str]:
    for name, value in settings.items():
        if value is False or value == []:
            yield f"--no-{name}"
            continue
        items = (
            map("=".join, value.items())
            if isinstance(value, dict)
            else value
            if isinstance(value, list)
            else [value]
        )
        for item in items:
            yield from _format_option(_FLAGS.get(name, "--" + name.replace("_", "-")), item)
    for name, flag in _MODEL_OPTION_FLAGS.items():
        if value := policy.model_options.get(name):
            yield from _format_option(
                flag, ",".join(map(str, value)) if isinstance(value, list | tuple) else value
            )
    if policy.rules != Rules():
        yield from ("--policy", "auditnb.toml")


def _format_option(flag: str, value: object) -> list[str]:
    return [flag] if value is True else [flag, str(value)]
