"""Generates the CLI and Python references in docs/, or with --check fails when the committed ones differ.

Typer's own generator cuts each command's summary short and prints Python types, so it is not used.
Signatures are read from the source text, because their `repr` differs between versions of Python.
"""

import argparse
import ast
import inspect
import pkgutil
import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperArgument, TyperGroup

from snowsift import client
from snowsift.cli.main import app

REFERENCE = Path(__file__).resolve().parent.parent / "docs" / "reference"
NOTICE = "<!-- `python -m deploy.references` writes this page from the code. Do not edit it. -->"
CLI_INTRODUCTION = """\
Every command takes `--help`. Without `--server HOST:PORT` or `SNOWSIFT_SERVER`, a command runs embedded on
`SNOWSIFT_HOME`. [Output](output.md) describes what commands print, and their exit statuses."""
PYTHON_INTRODUCTION = """\
[Calling from Python](../integrate/python.md) has examples. The messages that methods take and return are
defined in [`protos/`](../../protos/snowsift/v1), with a comment on every field."""
# Nearly every command has these, so the tables of options leave them out.
COMMON_OPTIONS = ("--server", "--help")
WIDEST_SIGNATURE = 100
LIST_SECTIONS = ("Args", "Attributes", "Raises")

Definition = tuple[ast.stmt, str]
"""A Definition holds a statement and its docstring."""


def cli_page() -> Iterator[str]:
    yield from ("# Command reference", NOTICE, CLI_INTRODUCTION)
    yield from _command("snowsift", typer.main.get_command(app))


def _command(name: str, command: Any) -> Iterator[str]:
    """Yields the Markdown blocks of a command, followed by those of its subcommands."""
    is_group = isinstance(command, TyperGroup)
    children = {key: child for key, child in command.commands.items() if not child.hidden} if is_group else {}
    parameters = [parameter for parameter in command.params if not parameter.hidden]
    usage = [_usage(parameter) for parameter in parameters if _is_argument(parameter) or parameter.required]
    if not all(_is_argument(parameter) or parameter.required for parameter in parameters):
        usage.append("[OPTIONS]")
    yield f"{'#' * max(2, len(name.split()))} `{name}`"
    yield from _docstring(inspect.cleandoc(command.help or ""))
    yield _fenced("text", " ".join([name, *usage, *(["COMMAND"] if is_group else [])]))
    rows = [
        (f"`{_label(parameter)}`", _meaning(parameter))
        for parameter in parameters
        if parameter.opts[0] not in COMMON_OPTIONS and (parameter.help or not _is_argument(parameter))
    ]
    if rows:
        yield _table(("Argument or option", "Meaning"), rows)
    if children:
        yield _table(
            ("Command", "Purpose"),
            [
                (f"[`{key}`](#{name.replace(' ', '-')}-{key})", _first_sentence(child.help or ""))
                for key, child in children.items()
            ],
        )
    for key, child in children.items():
        yield from _command(f"{name} {key}", child)


def _is_argument(parameter: Any) -> bool:
    return isinstance(parameter, TyperArgument)


def _label(parameter: Any) -> str:
    choices = "|".join(map(_value, parameter.type_descriptor.choices or ()))
    placeholder = parameter.metavar or choices or parameter.opts[0].lstrip("-").replace("-", "_").upper()
    if _is_argument(parameter):
        return str(placeholder.strip("[].") + ("" if parameter.nargs == 1 else "..."))
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {placeholder}"


def _usage(parameter: Any) -> str:
    return _label(parameter) if parameter.required else f"[{_label(parameter)}]"


def _meaning(parameter: Any) -> str:
    sentences = [parameter.help or ""]
    if parameter.default and not callable(parameter.default) and "default" not in sentences[0].lower():
        sentences.append(f"The default is `{_value(parameter.default)}`.")
    if parameter.envvar:
        sentences.append(f"`{parameter.envvar}` also sets it.")
    if parameter.multiple and "repeat" not in sentences[0].lower():
        sentences.append("It may be repeated.")
    return " ".join(filter(None, sentences))


def _value(value: object) -> str:
    return str(getattr(value, "value", value))


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)\s", " ".join(text.split()), maxsplit=1)[0]


def python_page() -> Iterator[str]:
    modules = [module.name for module in pkgutil.walk_packages(client.__path__, f"{client.__name__}.")]
    aliases = {
        name: (node, docstring)
        for module in sorted(modules)
        for name, (node, docstring) in _definitions(module).items()
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Subscript | ast.BinOp)
        if not name.isupper()
    }
    exported = {name: _exported(name) for name in client.__all__ if name != "Client"}
    errors = [name for name in exported if client.SnowsiftError in getattr(vars(client)[name], "__mro__", ())]
    yield from ("# Python reference", NOTICE, PYTHON_INTRODUCTION)
    yield from _docstring(inspect.getdoc(client) or "")
    yield from _client()
    yield "## Functions, types and constants"
    for name, definition in sorted((aliases | exported).items(), key=lambda item: item[0].lower()):
        if name not in errors:
            yield from _entry(name, definition)
    yield "## Errors"
    yield from _entry("SnowsiftError", exported["SnowsiftError"])
    yield "### Its subclasses"
    rows = [(f"`{name}`", f"`{vars(client)[name].code}`", exported[name][1]) for name in errors]
    yield _table(("Class", "gRPC status", "Meaning"), [row for row in rows if row[0] != "`SnowsiftError`"])


def _client() -> Iterator[str]:
    """Yields the blocks of `Client`, with a section for each class that gives it methods."""
    parts = [part for part in client.Client.__mro__ if part.__module__.startswith(client.__name__)]
    definitions = {part: _definitions(part.__module__)[part.__name__] for part in parts}
    first = next(part for part in parts if "__init__" in vars(part))
    yield "## `Client`"
    yield from _docstring(definitions[client.Client][1])
    for part in sorted(parts, key=lambda part: (part is not first, part.__name__)):
        node, docstring = definitions[part]
        assert isinstance(node, ast.ClassDef)
        if part not in (first, client.Client):
            title = re.sub("(?<=.)(?=[A-Z])", " ", part.__name__).capitalize()
            yield f"## {title.replace('Gwas', 'GWAS')}"
            yield from _docstring(docstring)
        yield from _members("Client", node, "###")


def _exported(name: str) -> Definition:
    """Returns the definition of a name that `snowsift.client` imports."""
    for node in ast.parse(inspect.getsource(client)).body:
        if isinstance(node, ast.ImportFrom) and name in (alias.name for alias in node.names):
            return _definitions(node.module or "")[name]
    return _definitions(client.__name__)[name]


def _definitions(module: str) -> dict[str, Definition]:
    return _public(ast.parse(inspect.getsource(import_module(module))).body)


def _public(body: Sequence[ast.stmt]) -> dict[str, Definition]:
    """Returns the public functions, classes and variables of a block, by name."""
    definitions: dict[str, Definition] = {}
    for node, following in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            definitions[node.name] = node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            text = getattr(following.value, "value", "") if isinstance(following, ast.Expr) else ""
            name = ast.unparse(target).removeprefix("self.")
            definitions[name] = node, inspect.cleandoc(text) if isinstance(text, str) else ""
    return {name: item for name, item in definitions.items() if name == "__init__" or name[0] != "_"}


def _entry(name: str, definition: Definition) -> Iterator[str]:
    node, docstring = definition
    yield f"### `{name}`"
    if isinstance(node, ast.FunctionDef):
        yield _signature(name, node)
    elif not isinstance(node, ast.ClassDef):
        yield _fenced("text", _source(node))
    yield from _docstring(docstring)
    if isinstance(node, ast.ClassDef):
        yield from _members(name, node, "####")


def _members(owner: str, node: ast.ClassDef, heading: str) -> Iterator[str]:
    """Yields the blocks of a class's constructor, attributes and methods."""
    members = _public(node.body)
    constructor, docstring = members.pop("__init__", (None, ""))
    if isinstance(constructor, ast.FunctionDef):
        yield _signature(owner, constructor)
        yield from _docstring(docstring)
        members |= {name: item for name, item in _public(constructor.body).items() if item[1]}
    rows = [
        (f"`{_source(member) if isinstance(member, ast.AnnAssign) else name}`", docstring)
        for name, (member, docstring) in members.items()
        if isinstance(member, ast.Assign | ast.AnnAssign)
    ]
    if rows:
        yield _table(("Attribute", "Meaning"), rows)
    for name, (member, docstring) in members.items():
        if isinstance(member, ast.FunctionDef):
            yield f"{heading} `{owner}.{name}`"
            yield _signature(name, member)
            yield from _docstring(docstring)


def _signature(name: str, node: ast.FunctionDef) -> str:
    """Returns a function's signature as a code block, with a line for each parameter if it is long."""
    result = f" -> {_source(node.returns)}" if node.returns and node.name != "__init__" else ""
    if any(ast.unparse(decorator).endswith("property") for decorator in node.decorator_list):
        return _fenced("text", name + result.replace(" ->", ":"))
    arguments = node.args
    required: list[ast.expr | None] = [None] * (len(arguments.args) - len(arguments.defaults))
    parameters = [
        _parameter(argument, default)
        for argument, default in zip(arguments.args, [*required, *arguments.defaults], strict=True)
        if argument.arg not in ("self", "cls")
    ]
    if arguments.vararg or arguments.kwonlyargs:
        parameters.append(f"*{_source(arguments.vararg) if arguments.vararg else ''}")
    parameters += map(_parameter, arguments.kwonlyargs, arguments.kw_defaults)
    if arguments.kwarg:
        parameters.append(f"**{_source(arguments.kwarg)}")
    text = f"{name}({', '.join(parameters)}){result}"
    if len(text) > WIDEST_SIGNATURE:
        text = "\n".join([f"{name}(", *(f"    {parameter}," for parameter in parameters), f"){result}"])
    return _fenced("text", text)


def _parameter(argument: ast.arg, default: ast.expr | None) -> str:
    return _source(argument) + (f" = {_source(default)}" if default else "")


def _source(node: ast.AST) -> str:
    """Returns a node's code, without the modules of protobuf messages."""
    return re.sub(r"\b(pb|\w+_pb2)\.|\.ValueType\b", "", ast.unparse(node)).replace("'", '"')


def _docstring(text: str) -> Iterator[str]:
    """Yields the Markdown blocks of a docstring in Google's style."""
    for block in re.split(r"\n{2,}(?=\S)", text):
        # A block is some lines at the margin, and then any indented ones.
        prose, indented = [*re.split(r"\n+(?= )", block, maxsplit=1), ""][:2]
        indented, title = textwrap.dedent(indented), prose.removesuffix(":")
        if prose.startswith(">>>"):
            yield _fenced("pycon", block)
        elif title in LIST_SECTIONS:
            items = (" ".join(item.split()) for item in re.split(r"\n(?=\S)", indented))
            yield f"**{title.replace('Args', 'Arguments')}**"
            yield "\n".join(re.sub(r"^([*\w., ]+):", r"- `\1`:", item) for item in items)
        elif title in ("Returns", "Yields"):
            yield f"**{title}:** {' '.join(indented.split())}"
        elif prose:
            yield f"**{title}**" if title.startswith("Example") and " " not in title else prose
            if indented:
                yield _fenced("pycon" if ">>>" in indented else "text", indented)


def _fenced(language: str, code: str) -> str:
    return f"```{language}\n{code}\n```"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = (
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in row) + " |"
        for row in (header, ["---"] * len(header), *rows)
    )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    for name, blocks in (("cli.md", cli_page()), ("python.md", python_page())):
        path, text = REFERENCE / name, "\n\n".join(blocks) + "\n"
        if not check:
            path.write_text(text, encoding="utf-8")
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            sys.exit(f"docs/reference/{name} differs from the code. Run `python -m deploy.references`.")


if __name__ == "__main__":
    main()
