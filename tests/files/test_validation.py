from typing import Annotated, Literal

import pytest
from msgspec import Meta, Struct

from auditnb.errors import InputError
from auditnb.files.validation import convert_to_struct

type Count = Annotated[int, Meta(ge=1)]


class Limit(Struct, forbid_unknown_fields=True):
    metric: Literal["fpr", "fnr"]
    maximum: Annotated[float, Meta(ge=0, lt=1)] = 0.1

    def __post_init__(self):
        if self.maximum == 0.5:
            raise ValueError("maximum cannot be 0.5")


class Settings(Struct, forbid_unknown_fields=True):
    threshold: Annotated[float, Meta(gt=0, le=1)] = 0.5
    budget: Count | None = None
    task: Literal["toxicity", "other"] | None = None
    column: str | int = 1
    target: list[str] = []
    label_map: dict[str, str] = {}
    limit: tuple[Limit, ...] = ()


def test_valid_settings_are_converted():
    settings = convert_to_struct({"threshold": 1, "limit": [{"metric": "fpr"}]}, Settings)
    assert settings == Settings(threshold=1.0, limit=(Limit("fpr"),))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 2}, "a.toml: threshold must be in (0, 1]; got 2."),
        ({"threshold": "x"}, "a.toml: threshold must be a number in (0, 1]; got 'x'."),
        ({"budget": 0}, "a.toml: budget must be an integer >= 1; got 0."),
        ({"column": 1.5}, "a.toml: column must be a string or an integer; got 1.5."),
        ({"treshold": 1}, 'a.toml has no key "treshold". Did you mean "threshold"?'),
        ({"task": "toxcity"}, 'a.toml has no task "toxcity". Did you mean "toxicity"?'),
        ({"task": 3}, "a.toml: task must be one of "),
        ({"target": "x"}, "a.toml: target must be a list; got 'x'."),
        ({"target": ["x", 2]}, "a.toml: target item 2 must be a string; got 2."),
        ({"label_map": {"x": 2}}, "a.toml: label_map.x must be a string; got 2."),
        ({"limit": {}}, "a.toml: limit must be a list of tables, each under [[limit]] with"),
        ({"limit": [{}]}, "a.toml, [[limit]] 1: metric is required."),
        ({"limit": [{"metric": "fpr"}, {"metrc": 1}]}, 'a.toml, [[limit]] 2 has no key "metrc"'),
        (
            {"limit": [{"metric": "fpr", "maximum": 1}]},
            "a.toml, [[limit]] 1: maximum must be in [0, 1); got 1.",
        ),
        (
            {"limit": [{"metric": "fpr", "maximum": 0.5}]},
            "a.toml: [[limit]] 1: maximum cannot be 0.5.",
        ),
        ([], "a.toml must be a table; got []."),
    ],
)
def test_an_error_names_the_key_and_the_value(settings, message):
    with pytest.raises(InputError) as caught:
        convert_to_struct(settings, Settings, "a.toml")
    assert str(caught.value).startswith(message)


def test_without_a_location_the_key_is_a_python_parameter():
    with pytest.raises(InputError, match=r"^`threshold` must be in \(0, 1\]; got 2\.$"):
        convert_to_struct({"threshold": 2}, Settings)
