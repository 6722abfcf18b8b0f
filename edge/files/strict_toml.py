"""Reads a TOML file into msgspec Structs, and words each mistake for the person who typed it."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from edge.terms.errors import TilegateError

MAX_BYTES = 64_000
PLAIN_WORDS = {
    "`float`": "a number",
    "`int`": "a whole number",
    "`str`": "text in quotes",
    "`bool`": "true or false",
    "`array`": "a list in [ ]",
    "`object`": "a section",
}

T = TypeVar("T", bound=msgspec.Struct)


def read_toml(path: Path, kind: type[T]) -> T:
    try:
        with path.open("rb") as file:
            return parse_toml(file.read(MAX_BYTES + 1), path, kind)
    except FileNotFoundError:
        raise TilegateError(
            f"{path} does not exist. Name the configuration with --config; "
            "`tilegate config` prints one to start from."
        ) from None


def parse_toml(content: bytes, path: Path, kind: type[T]) -> T:
    """A `Path` field is taken relative to the file."""

    def to_path(_: type, value: Any) -> Path:
        if not isinstance(value, str) or not value or "\0" in value:
            raise ValueError("expected a path in quotes")
        return path.absolute().parent / value

    table = _parse(content, path)
    layout = inspect.type_info(kind)
    try:
        _check(table, layout, "", layout)
        return msgspec.convert(table, kind, dec_hook=to_path)
    except msgspec.ValidationError as error:
        message = reworded(error)
        raise TilegateError(f"{path}: {message}{'' if message.endswith('?') else '.'}") from None


def _parse(content: bytes, path: Path) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise TilegateError(
            f"{path} is over {MAX_BYTES // 1000} kB, so it is no configuration. Check the path."
        )
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise TilegateError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise TilegateError(f"{path} nests too deeply to be a configuration. Check the path.") from None
    except ValueError as error:
        raise TilegateError(
            f"{path} is not valid TOML: {error}. Write each setting once, as name = value, with text in "
            "straight quotes and a point in decimals."
        ) from None


def _check(value: Any, kind: inspect.Type, where: str, root: inspect.Type) -> None:
    """Finds the mistakes for which we can say more than msgspec does."""
    kind = _without_none(kind)
    if isinstance(kind, inspect.LiteralType) and value not in kind.values:
        choices = ", ".join(msgspec.json.encode(choice).decode() for choice in kind.values)
        raise msgspec.ValidationError(f"{value!r} is not known; this release takes {choices} - at `${where}`")
    if isinstance(kind, inspect.VarTupleType):
        if isinstance(kind.item_type, inspect.StructType) and not isinstance(value, list):
            raise msgspec.ValidationError(f"write [[{where[1:]}]], with double brackets, above each one")
        for number, item in enumerate(value if isinstance(value, list) else ()):
            _check(item, kind.item_type, f"{where}[{number}]", root)
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        fields = {field.encode_name: field.type for field in kind.fields}
        for name, item in value.items():
            if name not in fields:
                at = f" - at `${where}`" if where else ""
                raise msgspec.ValidationError(
                    f"`{name}` is unknown; {_suggest(name, list(fields), root)}{at}"
                )
            _check(item, fields[name], f"{where}.{name}", root)


def _suggest(name: str, known: list[str], root: inspect.Type) -> str:
    homes = [home for home, setting in _settings(root, "the top of the file") if setting == name]
    if homes:
        return f"it belongs in {' or '.join(homes)}"
    close = difflib.get_close_matches(name.lower(), known, n=1)
    close = close or [setting for setting in known if setting.startswith(name.lower())]
    return f"did you mean `{close[0]}`?" if close else f"the choices are {', '.join(known)}"


def _settings(kind: inspect.Type, home: str) -> Iterator[tuple[str, str]]:
    kind = _without_none(kind)
    if isinstance(kind, inspect.VarTupleType):
        yield from _settings(kind.item_type, f"[{home}]")
    elif isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield home, field.encode_name
            yield from _settings(field.type, f"[{field.encode_name}]")


def _without_none(kind: inspect.Type) -> inspect.Type:
    return kind.types[0] if isinstance(kind, inspect.UnionType) else kind


def reworded(error: msgspec.ValidationError) -> str:
    problem, _, where = str(error).partition(" - at `$.")
    problem = re.sub(r"Object missing required field (`\w+`)", r"\1 is missing; add it", problem)
    if problem.startswith("Expected"):
        problem = problem.replace(" | null", "").replace("Expected", "expected")
        for term, words in PLAIN_WORDS.items():
            problem = problem.replace(term, words)
    where = re.sub(r"\[(\d+)\]", lambda index: f" {int(index[1]) + 1}", where.rstrip("`")).replace(".", ", ")
    return f"in {where}: {problem}" if where else problem
