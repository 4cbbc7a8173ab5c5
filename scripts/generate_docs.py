"""Generate docs/api.md from the public docstrings, and docs/audit.schema.json from the records.

Run `make docs`.
"""

import ast
import inspect
import json
import re
import sys
import textwrap
from annotationlib import Format
from itertools import pairwise
from pathlib import Path

import auditnb
from auditnb.auditing.storage.audit_json import build_audit_schema

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
SECTION = re.compile(r"^(Args|Attributes|Returns|Raises):\n((?: +.*\n*)+)", re.MULTILINE)
INTRODUCTION = """\
<!-- Generated from the docstrings by `make docs`. -->

# Python API

Every name on this page is an attribute of `auditnb`, and is typed for mypy. An unknown keyword
raises `TypeError`. Unusable input raises a subclass of [`AuditnbError`](#auditnberror).

In the types, `FilePath` is a string or a path, `Column` is a header name or a 1-based number, and
`DataSource` is a [file or a table in memory](files.md)."""


def parse_definition(definition):
    return ast.parse(textwrap.dedent(inspect.getsource(definition))).body[0]


def parse_docstring(definition):
    """Split a docstring into its description and its `Args:`, `Returns:` and similar sections."""
    docstring = get_docstring(definition)
    sections = {title: textwrap.dedent(body) for title, body in SECTION.findall(docstring)}
    return SECTION.sub("", docstring).strip(), sections


def get_docstring(definition):
    """Read the docstring from the source: `__doc__` may be inherited, or written by dataclass."""
    return ast.get_docstring(parse_definition(definition)) or ""


def parse_entries(section):
    """Map each name in a section of `name: text` entries to its text."""
    entries = re.findall(r"^\**(\w+): (.*(?:\n +.*)*)", section, re.MULTILINE)
    return {name: join_lines(text) for name, text in entries}


def join_lines(text):
    return " ".join(text.split())


def get_parameters(function):
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    return {name: value for name, value in parameters.items() if name not in ("self", "cls")}


def get_parameter_types(function):
    """Return the source of each parameter's annotation, including keys of `Unpack[TypedDict]`."""
    arguments = parse_definition(function).args
    nodes = (node for node in ast.walk(arguments) if isinstance(node, ast.arg) and node.annotation)
    types = {node.arg: ast.unparse(node.annotation) for node in nodes}
    if arguments.kwarg and (match := re.fullmatch(r"Unpack\[(\w+)]", types[arguments.kwarg.arg])):
        typed_dict = getattr(sys.modules[function.__module__], match[1])
        keys = {name: annotation for name, annotation, _ in list_fields(typed_dict)}
        types |= keys | {arguments.kwarg.arg: ", ".join(keys)}
    return types


def list_base_classes(cls):
    """Return `cls` and the classes of this package that it inherits from, base first."""
    return [base for base in reversed(cls.__mro__) if base.__module__.startswith("auditnb.")]


def list_fields(cls):
    """Yield the name, annotation and docstring of each public annotated attribute."""
    for base in list_base_classes(cls):
        for node, next_node in pairwise([*parse_definition(base).body, None]):
            if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
                docstring = next_node.value.value if isinstance(next_node, ast.Expr) else ""
                yield node.target.id, ast.unparse(node.annotation), join_lines(docstring)


def format_table(header, rows):
    rows = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows
    )


def format_code(text):
    return f"`{text}`" if text else ""


def format_description(description):
    """Put doctest examples in a code fence."""
    return re.sub(r"^>>> .*(?:\n.+)*", "```pycon\n\\g<0>\n```", description, flags=re.MULTILINE)


def format_call(name, function):
    """Return a signature with the positional parameters only; the table lists the keywords."""
    parameters = get_parameters(function).values()
    names = [
        str(parameter.replace(annotation=parameter.empty))
        for parameter in parameters
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    if len(names) < len(parameters):
        names.append("*, ...")
    returns = parse_definition(function).returns
    suffix = f" -> {ast.unparse(returns).replace("'", '')}" if returns else ""
    return f"{name}({', '.join(names)}){suffix}"


def format_parameter_table(function, section):
    parameters, types = get_parameters(function), get_parameter_types(function)
    descriptions, rows = parse_entries(section), []
    for name in parameters | descriptions:
        parameter = parameters.get(name)
        has_default = parameter and parameter.default is not parameter.empty
        prefix = "**" if parameter and parameter.kind is parameter.VAR_KEYWORD else ""
        codes = prefix + name, types.get(name), repr(parameter.default) if has_default else ""
        rows.append([*map(format_code, codes), descriptions.get(name, "")])
    return format_table(["Parameter", "Type", "Default", "Description"], rows) if rows else ""


def render_function(name, function):
    description, sections = parse_docstring(function)
    yield format_code(format_call(name, function))
    yield format_description(description)
    yield format_parameter_table(function, sections.get("Args", ""))
    if "Returns" in sections:
        yield f"Returns: {join_lines(sections['Returns'])}"
    if exceptions := parse_entries(sections.get("Raises", "")):
        yield "Raises:"
        yield "\n".join(f"- `{exception}`: {text}" for exception, text in exceptions.items())


def describe_method(function):
    description, sections = parse_docstring(function)
    arguments = parse_entries(sections.get("Args", ""))
    sentences = [description, *(f"`{name}`: {text}" for name, text in arguments.items())]
    return join_lines(" ".join(sentences))


def render_class(cls):
    description, sections = parse_docstring(cls)
    yield format_description(description)
    members = {name: item for base in list_base_classes(cls) for name, item in vars(base).items()}
    if "Args" in sections:
        yield format_parameter_table(cls.__init__, sections["Args"])
    descriptions = parse_entries(sections.get("Attributes", ""))
    rows = [
        [format_code(name), format_code(annotation), docstring or descriptions.get(name, "")]
        for name, annotation, docstring in list_fields(cls)
    ]
    for name, member in members.items():
        function = member.fget if isinstance(member, property) else inspect.unwrap(member)
        if inspect.isfunction(function) and not name.startswith("_"):
            call, _, returns = format_call(name, function).partition(" -> ")
            label = name if isinstance(member, property) else call
            rows.append([format_code(label), format_code(returns), describe_method(function)])
    if rows:
        yield format_table(["Member", "Type", "Description"], rows)


def render_exception(cls):
    yield get_docstring(cls)
    yield f"Subclass of {' and '.join(format_code(base.__name__) for base in cls.__bases__)}."


def render_api_reference():
    sections = {"Functions": {}, "Classes": {}, "Exceptions": {}}
    for name in sorted(auditnb.__all__):
        definition = getattr(auditnb, name)
        if inspect.isfunction(definition):
            sections["Functions"][name] = render_function(name, definition)
        elif issubclass(definition, Exception):
            sections["Exceptions"][name] = render_exception(definition)
        else:
            sections["Classes"][name] = render_class(definition)
    blocks = [INTRODUCTION]
    for title, entries in sections.items():
        blocks.append(f"## {title}")
        for name, entry_blocks in entries.items():
            blocks += [f"### {name}", *entry_blocks]
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_audit_schema():
    return json.dumps(build_audit_schema(), indent=1) + "\n"


RENDERERS = {"api.md": render_api_reference, "audit.schema.json": render_audit_schema}

if __name__ == "__main__":
    for file_name, render in RENDERERS.items():
        (DOCS_DIRECTORY / file_name).write_text(render(), encoding="utf-8")
