"""An audit's settings and rules, from auditnb.toml, pyproject.toml or a call."""

from collections.abc import Mapping, Sequence
from copy import replace
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from auditnb.defaults import SEED
from auditnb.errors import InputError, check_format_version
from auditnb.files.atomic import FilePath
from auditnb.files.toml import read_toml
from auditnb.files.validation import convert_to_struct
from auditnb.probing.cases import STANDARD_GROUP
from auditnb.records.rules import Rules
from auditnb.scoring import parse_options
from auditnb.scoring.score_columns import rescale_threshold
from auditnb.tables import ReadOptions, normalise_label

VERSION = 1
MAX_BYTES = 1_000_000
_LIST_SETTINGS = ("data", "target", "probes", "reference", "group_col", "ignore_label")

type PolicySource = FilePath | Mapping[str, Any] | None


class Policy(Rules, frozen=True, kw_only=True):
    """Each setting is the option of `auditnb audit` with the same name."""

    version: Annotated[int, Meta(ge=1)] = VERSION
    model: str | None = None
    model_options: dict[str, Any] = {}
    data: list[str] = []
    train_data: str | None = None
    train_text_col: str | int | None = None
    train_label_col: str | int | None = None
    probes: list[str | dict[str, Any]] | None = None
    language: str | None = None
    target: list[str] = []
    task: Literal["toxicity", "sentiment", "other"] | None = None
    threshold: Annotated[float, Meta(gt=0, le=1)] | None = None
    raw_threshold: float | None = None
    reference: list[str] = []
    seed: Annotated[int, Meta(ge=0)] = SEED
    budget: Annotated[int, Meta(ge=1)] | None = None
    fail_fast: bool = False
    text_col: str | int | None = None
    label_col: str | int | None = None
    group_col: list[str | int] = []
    cluster_col: str | int | None = None
    score_col: str | int | None = None
    prediction_col: str | int | None = None
    label_map: dict[str, str] = {}
    ignore_label: list[str] = []
    labels_file: str | None = None
    encoding: str | None = None
    separator: str | None = None
    intersections: bool = False
    swaps: bool = True
    redact: bool = False

    def __post_init__(self) -> None:
        if self.threshold is not None and self.raw_threshold is not None:
            raise ValueError("give `threshold` or `raw_threshold`, not both")

    @property
    def rules(self) -> Rules:
        return Rules(**{name: getattr(self, name) for name in Rules.__struct_fields__})

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(self.encoding, self.separator, self.labels_file, self.ignore_label)

    @property
    def score_threshold(self) -> float | None:
        """The threshold on the target's probability, or None for the model's own decision."""
        if self.raw_threshold is None:
            return self.threshold
        return rescale_threshold(self.raw_threshold, parse_options(self.model_options).score_range)


def find_policy() -> Path | None:
    """Return the policy file of the project in the working directory, if it has one."""
    if (path := Path("auditnb.toml")).is_file():
        return path
    path = Path("pyproject.toml")
    return path if path.is_file() and _get_tool_table(_read_document(path)) is not None else None


def load_policy(source: PolicySource, settings: Mapping[str, Any] = {}) -> Policy:
    """Load a policy from a file or a mapping. Each of `settings` that is not None overrides it."""
    stored: Any = source or {}
    location = "The policy"
    if isinstance(source, str | PathLike):
        document, location = _read_document(Path(source)), Path(source).name
        stored = _get_tool_table(document)
        if stored is None and location == "pyproject.toml":
            raise InputError(f"{location} has no [tool.auditnb] table.")
        stored = document if stored is None else stored
    policy = _validate_policy(stored, location)
    parse_options(policy.model_options)
    overrides = {name: value for name, value in settings.items() if value is not None}
    validated = _validate_policy(overrides, "")
    changes = {name: getattr(validated, name) for name in overrides}
    changes["model_options"] = policy.model_options | validated.model_options
    if overrides.keys() & {"threshold", "raw_threshold"}:
        changes |= {"threshold": validated.threshold, "raw_threshold": validated.raw_threshold}
    return replace(policy, **changes)


def find_reference(axis: str, groups: Sequence[str], references: Sequence[str]) -> str | None:
    """Return the one of `groups` that `references` names, as AXIS=GROUP or else as GROUP.

    The default is the standard wording, for the axes of a suite of pairs.
    """
    keys = set(map(normalise_label, references))
    for prefix in (f"{axis}=", "") if keys else ():
        for group in groups:
            if normalise_label(prefix + group) in keys:
                return group
    return STANDARD_GROUP if STANDARD_GROUP in groups else None


def _read_document(path: Path) -> dict[str, Any]:
    return read_toml(path, "policy", MAX_BYTES)


def _get_tool_table(document: dict[str, Any]) -> Any:
    tool = document.get("tool")
    return tool.get("auditnb") if isinstance(tool, dict) else None


def _validate_policy(stored: Any, location: str) -> Policy:
    if isinstance(stored, Mapping):
        check_format_version(stored.get("version"), VERSION, location)
        stored = {name: _coerce_setting(name, value) for name, value in stored.items()}
    return convert_to_struct(stored, Policy, location)


def _coerce_setting(name: str, value: Any) -> Any:
    """Accept a single value for a list, a number for a label, and a path for a string."""
    if name in _LIST_SETTINGS:
        items = list(value) if isinstance(value, list | tuple) else [value]
        convertible = (int, PathLike) if name != "group_col" else ()
        return [str(item) if isinstance(item, convertible) else item for item in items]
    if name == "label_map" and isinstance(value, Mapping):
        return {str(file_label): str(model_label) for file_label, model_label in value.items()}
    return str(value) if isinstance(value, PathLike) else value
