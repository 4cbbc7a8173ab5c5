"""Render a page from the templates directory."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from auditnb import __version__
from auditnb.records.metrics import METRICS, get_metric
from auditnb.reporting.output import numbers
from auditnb.reporting.output.escaping import escape_control_characters
from auditnb.reporting.output.scales import Scale


def _escape_output(value: object) -> object:
    # `Markup` subclasses `str`; converting it would make autoescaping escape it again.
    return escape_control_characters(value, keep="\n\t") if type(value) is str else value


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("auditnb.templates", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_escape_output,
        optimized=False,  # constant folding costs more than one rendering gains
    )
    filters: dict[str, Any] = {
        "get_metric": get_metric,
        "format_count": numbers.format_count,
        "format_number": numbers.format_number,
        "format_percent": numbers.format_percent,
        "format_interval": numbers.format_interval,
        "format_p_value": numbers.format_p_value,
        "format_points": numbers.format_points,
        "format_share": numbers.format_share,
        "format_signed": numbers.format_signed,
        "format_with_interval": numbers.format_with_interval,
    }
    environment.filters.update(filters)
    # The formatters are globals too, so that they can be the argument of `format_interval`.
    environment.globals.update(
        filters,
        version=__version__,
        build_scale=Scale.from_values,
        METRICS=METRICS,
    )
    return environment


def render_page(template_name: str, **context: object) -> str:
    return _get_environment().get_template(template_name).render(**context)
