"""Convert users' settings to typed structs, with errors that name the key and its value."""

import reprlib
from collections.abc import Mapping
from types import NoneType
from typing import Annotated, Any, TypeAliasType, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from auditnb.errors import InputError, make_unknown_name_error

_TYPE_DESCRIPTIONS: dict[type[inspect.Type], str] = {
    inspect.BoolType: "true or false",
    inspect.IntType: "an integer",
    inspect.FloatType: "a number",
    inspect.StrType: "a string",
    inspect.DateType: "a date such as 2030-01-31",
    inspect.DictType: "a table",
    inspect.StructType: "a table",
}


def convert_to_struct[T](value: object, annotation: type[T], location: str = "") -> T:
    """Convert `value` to `annotation`, or raise an InputError that names the invalid key.

    `location` names the file or entry that holds `value`. Without it, keys are reported as Python
    parameters. Structs must set `forbid_unknown_fields`, or a misspelt key is ignored.
    """
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        raise _explain_error(value, annotation, location, "", error) from error


def _validate_value(value: object, annotation: Any, location: str, key: str) -> None:
    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        raise _explain_error(value, annotation, location, key, error) from error


def _explain_error(
    value: object, annotation: Any, location: str, key: str, error: msgspec.ValidationError
) -> InputError:
    """Return the error for `value` itself. An invalid item inside it raises its own first."""
    _validate_items(value, _unwrap_annotation(annotation), location, key)
    expected = inspect.type_info(annotation)
    choices = _list_choices(expected)
    if choices and isinstance(value, str):
        return make_unknown_name_error(key or "value", value, choices, location)
    subject = _format_subject(location, key)
    if error.__cause__:  # raised by the struct's __post_init__
        return InputError(f"{subject}: {str(error.__cause__).rstrip('.')}.")
    description = _describe_type(expected, value, key)
    return InputError(f"{subject} must be {description}; got {reprlib.repr(value)}.")


def _validate_items(value: object, annotation: Any, location: str, key: str) -> None:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(value, Mapping):
        if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
            _validate_fields(value, annotation, ", ".join(filter(None, [location, key])))
        elif origin in (dict, Mapping):
            for name, item in value.items():
                _validate_value(name, arguments[0], location, f"each key of {key}")
                _validate_value(item, arguments[1], location, f"{key}.{name}")
    elif isinstance(value, list | tuple) and (origin is list or arguments[1:] == (...,)):
        is_table = isinstance(inspect.type_info(arguments[0]), inspect.StructType)
        for number, item in enumerate(value, 1):
            item_key = f"[[{key}]] {number}" if is_table else f"{key} item {number}".lstrip()
            _validate_value(item, arguments[0], location, item_key)


def _validate_fields(entry: Mapping[Any, Any], struct: type[msgspec.Struct], location: str) -> None:
    fields = {field.encode_name: field for field in msgspec.structs.fields(struct)}
    for key in entry:
        if key not in fields:
            raise make_unknown_name_error("key", str(key), fields, location)
    for key, field in fields.items():
        if key in entry:
            _validate_value(entry[key], field.type, location, key)
        elif field.required:
            raise InputError(f"{_format_subject(location, key)} is required.")


def _unwrap_annotation(annotation: Any) -> Any:
    """Strip aliases, constraints and `| None` from `annotation`."""
    if isinstance(annotation, TypeAliasType):
        return _unwrap_annotation(annotation.__value__)
    members = [member for member in get_args(annotation) if member is not NoneType]
    origin = get_origin(annotation)
    if origin is Annotated or (origin is Union and len(members) == 1):
        return _unwrap_annotation(members[0])
    return annotation


def _format_subject(location: str, key: str) -> str:
    if location:
        return f"{location}: {key}" if key else location
    name, separator, rest = key.partition(" ")
    return f"`{name}`{separator}{rest}" if name.isidentifier() and name != "each" else key


def _list_choices(expected: inspect.Type) -> list[str]:
    if isinstance(expected, inspect.UnionType):
        members = [member for member in expected.types if not isinstance(member, inspect.NoneType)]
        return _list_choices(members[0]) if len(members) == 1 else []
    return list(map(str, expected.values)) if isinstance(expected, inspect.LiteralType) else []


def _describe_type(expected: inspect.Type, value: object, key: str) -> str:
    match expected:
        case inspect.UnionType(types=members):
            return " or ".join(
                _describe_type(member, value, key)
                for member in members
                if not isinstance(member, inspect.NoneType)
            )
        case inspect.LiteralType(values=choices):
            return f"one of {', '.join(map(str, choices))}"
        case inspect.FloatType() if type(value) in (int, float):
            return _describe_range(expected)
        case inspect.IntType() | inspect.FloatType():
            return f"{_TYPE_DESCRIPTIONS[type(expected)]} {_describe_range(expected)}".rstrip()
        case inspect.StrType() if isinstance(value, str):
            if expected.max_length is not None and len(value) > expected.max_length:
                return f"at most {expected.max_length:,} characters long"
            return f"a string that matches {expected.pattern}" if value.strip() else "non-empty"
        case inspect.CollectionType(item_type=inspect.StructType()):
            return f"a list of tables, each under [[{key}]] with double brackets"
        case inspect.CollectionType():
            return "a non-empty list" if expected.min_length else "a list"
        case inspect.TupleType(item_types=item_types):
            return f"a list of {len(item_types)} values"
    return _TYPE_DESCRIPTIONS.get(type(expected), "of another type")


def _describe_range(number: inspect.IntType | inspect.FloatType) -> str:
    lower = number.gt if number.ge is None else number.ge
    upper = number.lt if number.le is None else number.le
    if lower is not None and upper is not None:
        opening, closing = "(" if number.ge is None else "[", ")" if number.le is None else "]"
        return f"in {opening}{lower:.15g}, {upper:.15g}{closing}"
    if lower is not None:
        return f"{'>' if number.ge is None else '>='} {lower:.15g}"
    return "" if upper is None else f"{'<' if number.le is None else '<='} {upper:.15g}"
