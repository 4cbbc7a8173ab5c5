"""Options for loading and calling a model."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

import msgspec
from msgspec import Meta, Struct

from auditnb.errors import InputError, ModelError, format_names, make_unknown_name_error
from auditnb.files.validation import convert_to_struct
from auditnb.tables import normalise_label

Preset = Literal["huggingface", "moderation"]

# These are applied outside the adapters.
_COMMON_OPTIONS = ("cache", "resume", "scheduler")
_PLACEHOLDER_LABEL = re.compile(r"(LABEL_)?-?\d+(\.0)?|True|False")


class UnsupportedOptionError(InputError):
    """The model cannot apply the model option named `option`."""

    option: str


class ModelKeywords(TypedDict, total=False):
    """The model options, as keywords of a public function. `load_model` describes each."""

    labels: Sequence[str] | None
    score_range: tuple[float, float] | None
    multi_label: bool
    batch_size: int | None
    cache: bool
    resume: bool
    scheduler: str | None
    device: str | None
    trusted_types: Sequence[str] | None
    timeout: float | None
    concurrency: int
    rate_limit: float | None
    retries: int
    key_env: str | None
    key_header: str | None
    preset: Preset | None
    request: str | Mapping[str, Any] | Sequence[Any] | None
    reply: str | None
    base_url: str | None
    prompt: str | None


class ModelOptions(Struct, frozen=True):
    """Validated `ModelKeywords`, with their defaults."""

    labels: tuple[str, ...] | None = None
    score_range: tuple[float, float] | None = None
    multi_label: bool = False
    batch_size: Annotated[int, Meta(ge=1)] | None = None
    cache: bool = True
    resume: bool = False
    scheduler: str | None = None
    device: str | None = None
    trusted_types: tuple[str, ...] | None = None
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    concurrency: Annotated[int, Meta(ge=1, le=256)] = 4
    rate_limit: Annotated[float, Meta(gt=0)] | None = None
    retries: Annotated[int, Meta(ge=0)] = 5
    key_env: str | None = None
    key_header: str | None = None
    preset: Preset | None = None
    request: Any = None
    reply: str | None = None
    base_url: str | None = None
    prompt: str | None = None

    def __post_init__(self) -> None:
        if self.score_range and not 0 < abs(self.score_range[1] - self.score_range[0]) < 1e300:
            raise ValueError("`score_range` takes two different numbers, such as 1,-1")
        keys = [normalise_label(label) for label in self.labels or ()]
        if len(set(keys) - {""}) < len(keys):
            raise ValueError("`labels` has an empty or a repeated label")

    def reject_if_set(self, option: str, reason: str) -> None:
        """Raise `UnsupportedOptionError` unless `option` has its default value."""
        if getattr(self, option) != getattr(ModelOptions(), option):
            error = UnsupportedOptionError(f"`{option}` does not apply: {reason}.")
            error.option = option
            raise error

    def check_supported(self, supported: Collection[str], model_form: str) -> None:
        for option in self.__struct_fields__:
            if option not in supported and option not in _COMMON_OPTIONS:
                self.reject_if_set(option, f"the model is {model_form}")

    def name_outputs(self, model_labels: Sequence[str]) -> tuple[str, ...]:
        """Apply `labels`, which renames placeholders such as 0 or LABEL_0, but no real name."""
        keys = set(map(normalise_label, self.labels or model_labels))
        if self.labels is None or keys == set(map(normalise_label, model_labels)):
            return tuple(model_labels)
        if not all(map(_PLACEHOLDER_LABEL.fullmatch, model_labels)):
            self.reject_if_set("labels", f"the model names its labels {format_names(model_labels)}")
        if len(self.labels) != len(model_labels):
            raise ModelError(f"`labels` must name all {len(model_labels)} outputs of the model.")
        return self.labels

    def get_regression_range(self, output_count: int) -> tuple[float, float]:
        """Return `score_range`, which a regression model requires."""
        if output_count > 1 or not self.score_range:
            raise ModelError(
                "The model is a regression. It needs one output, and its scale declared with "
                "`score_range`: the score least like the target, then the one most like it."
            )
        for option in ("labels", "multi_label"):
            self.reject_if_set(option, "the model is a regression")
        return self.score_range

    def decode_request(self) -> Any:
        """Return `request`, decoded if it is a JSON string."""
        try:
            is_json = isinstance(self.request, str)
            return msgspec.json.decode(self.request) if is_json else self.request
        except msgspec.DecodeError as error:
            raise InputError(f"`request` is not JSON: {error}.") from error

    @property
    def output_settings(self) -> tuple[object, ...]:
        """The options that change how a model's output is parsed."""
        return self.labels, self.score_range, self.multi_label


def parse_options(mapping: Mapping[str, Any]) -> ModelOptions:
    """Validate options from a file. An unknown key or an invalid value is an `InputError`."""
    if error := _find_unknown_option(mapping):
        raise error
    return convert_to_struct(dict(mapping), ModelOptions)


def parse_keywords(keywords: Mapping[str, Any]) -> ModelOptions:
    """Validate a function's `**model_options`. An unknown keyword is a `TypeError`."""
    if error := _find_unknown_option(keywords):
        raise TypeError(str(error))
    return parse_options(keywords)


def _find_unknown_option(mapping: Mapping[str, Any]) -> InputError | None:
    fields = ModelOptions.__struct_fields__
    name = next((name for name in mapping if name not in fields), None)
    return None if name is None else make_unknown_name_error("model option", name, fields)
