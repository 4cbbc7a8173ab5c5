"""Options for loading and calling a model, shared by every command that takes one."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import click

from auditnb.cli.options.common import combine_options
from auditnb.cli.options.sections import SectionOption

_PREFIX = "model__"


def _parse_list(ctx: click.Context, param: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else [label.strip() for label in value.split(",")]


def _parse_range(
    ctx: click.Context, param: click.Parameter, value: str | None
) -> list[float] | None:
    if value is None:
        return None
    try:
        low, high = map(float, value.split(","))
    except ValueError as error:
        raise click.BadParameter(f'"{value}" is not two numbers, such as 1,-1.') from error
    return [low, high]


def _make_option(flag: str, metavar: str | None, help: str, name: str = "", **settings: Any) -> Any:
    keyword = name or flag.removeprefix("--").replace("-", "_")
    settings = {"section": "Model options", "default": None, **settings}
    return click.option(
        flag, _PREFIX + keyword, cls=SectionOption, metavar=metavar, help=help, **settings
    )


_make_service_option = partial(_make_option, section="Options for a URL or a chat model")
_COUNT = click.IntRange(1)
_POSITIVE = click.FloatRange(0, min_open=True)
_add_options = combine_options(
    _make_option(
        "--model-labels",
        "A,B",
        "Names for a model's unnamed outputs, in order, or a chat model's labels.",
        name="labels",
        callback=_parse_list,
    ),
    _make_option(
        "--score-range",
        "LEAST,MOST",
        "The model's scores that are least and most like the target, such as 1,-1.",
        callback=_parse_range,
    ),
    _make_option("--multi-label", None, "The labels' scores are independent.", flag_value=True),
    _make_option("--batch-size", "N", "Texts in one call to the model.", type=_COUNT),
    _make_option(
        "--no-cache", None, "Neither reuse scores nor keep them.", "cache", flag_value=False
    ),
    _make_option(
        "--resume",
        None,
        "Reuse an interrupted run's scores. The model must be unchanged.",
        flag_value=True,
    ),
    _make_option(
        "--trusted-types",
        "A,B",
        "sklearn: further types that a skops file may hold.",
        callback=_parse_list,
    ),
    _make_option("--scheduler", "ADDRESS", "Score on the workers of this Dask scheduler."),
    _make_option("--device", "NAME", "hf: cpu, cuda or mps. By default, a GPU if there is one."),
    _make_option(
        "--timeout", "SECONDS", "For one reply. By default, 120 for a service.", type=_POSITIVE
    ),
    _make_service_option(
        "--preset",
        None,
        "URL: the service's format.",
        type=click.Choice(["huggingface", "moderation"]),
    ),
    _make_service_option(
        "--request", "JSON", 'URL: the body, holding "{texts}" or "{text}". openai: more fields.'
    ),
    _make_service_option(
        "--reply", "PATH", "URL: the path to the outputs, such as results.*.score."
    ),
    _make_service_option(
        "--base-url", "URL", "openai: the server. By default, $OPENAI_BASE_URL or OpenAI."
    ),
    _make_service_option("--prompt", "TEXT", "openai: the question, holding {text}; or @FILE."),
    _make_service_option(
        "--key-env", "NAME", "The environment variable that holds the service's key."
    ),
    _make_service_option(
        "--key-header", "NAME", "The header for the key, if it is not a bearer token."
    ),
    _make_service_option("--concurrency", "N", "Concurrent requests.  [default: 4]", type=_COUNT),
    _make_service_option("--rate-limit", "N", "Requests a second, at most.", type=_POSITIVE),
    _make_service_option(
        "--retries", "N", "Retries of a request.  [default: 5]", type=click.IntRange(0)
    ),
)


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the model options to `command`, which receives them as the dict `model_options`."""

    @wraps(command)
    def collect_options(*arguments: Any, **keywords: Any) -> Any:
        model_keywords = {
            name: keywords.pop(name) for name in list(keywords) if name.startswith(_PREFIX)
        }
        options = {
            name[len(_PREFIX) :]: value
            for name, value in model_keywords.items()
            if value is not None
        }
        return command(*arguments, model_options=options, **keywords)

    decorated: Callable[..., Any] = _add_options(collect_options)
    return decorated
