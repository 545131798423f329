"""Reads a TOML file into checked structs, or raises an error that names the key."""

import re
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from oksa_fastpath.errors import OksaError

T = TypeVar("T")

# tomllib's memory grows with the square of a key's parts. No file of ours goes deeper than 5.
MAX_NESTING = 32
# A string that is never closed ends with its line or the file, so that no text is searched twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?(?:"{3,5}|\\?\Z)|"(?:\\[^\n]|[^"\\\n])*+"?' r"|'''.*?(?:'{3,5}|\Z)|'[^'\n]*'?|#[^\n]*",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{MAX_NESTING}}}")


def read_text(path: Path, what: str, max_bytes: int) -> str:
    """Return the text of a UTF-8 file. `what` names the kind of file in errors, such as "rules file"."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise OksaError(f"{path}: larger than the limit of {max_bytes >> 10} kB for a {what}")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise OksaError(f"{path}: cannot read the {what}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise OksaError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def parse_toml(
    text: str,
    path: Path,
    root: type[T],
    defaults: dict[str, Any] | None = None,
    dec_hook: Callable[[type, Any], Any] | None = None,
) -> T:
    """Return TOML text as a `root`. Errors name the file as `path`.

    `defaults` gives the top-level keys that the text leaves out, and `dec_hook` makes the types that msgspec lacks.
    """
    tables = (defaults or {}) | parse_tables(text, path)
    try:
        return msgspec.convert(tables, root, dec_hook=dec_hook, str_keys=True)
    except msgspec.ValidationError as error:
        raise OksaError(f"{path}: {_explain(str(error), tables, root)}") from error


def parse_tables(text: str, path: Path) -> dict[str, Any]:
    """Return TOML text as plain tables. Keys or brackets nested deeper than MAX_NESTING are refused at once."""
    bare = _STRING_OR_COMMENT.sub(lambda found: "s" + "\n" * found[0].count("\n"), text)
    if long_key := _LONG_KEY.search(bare):
        line = bare.count("\n", 0, long_key.start()) + 1
        raise OksaError(f"{path}, line {line}: a key is nested too deeply; use at most {MAX_NESTING} dotted parts")
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in re.findall(r"[][{}]", bare))
    if max(depths, default=0) > MAX_NESTING:
        raise OksaError(f"{path}: not valid TOML: brackets are nested more than {MAX_NESTING} deep, or not closed")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise OksaError(f"{path}: not valid TOML: {error}") from error


def _explain(error: str, tables: dict[str, Any], root: type) -> str:
    """Put msgspec's complaint in the file's terms: `plc.deadline_ms is 0; use 1 to 60000`."""
    problem, place = error, ""
    if re.search(r" - at .*`\$[^`]*`$", error):
        problem, _, place = error.rpartition(" - at ")
    key, value, kind = _follow(place, tables, root)
    within = f"{key}." if key else ""
    if named := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", problem, re.DOTALL):
        if named[1] == "missing required":
            return f"{within}{named[2]} is missing"
        known = [field.encode_name for field in getattr(kind, "fields", ())]
        close = get_close_matches(named[2].lower(), known, 1)
        hint = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
        return f"{within}{named[2]} is not a setting; {hint}"
    if "`key`" in place:
        return f"{key} has a wrong key; use {_wanted(getattr(kind, 'key_type', kind))}"
    if problem.startswith(("Expected", "Invalid", "Number", "Integer")):
        return f"{key} is {_shown(value)}; use {_wanted(kind)}"
    return within + problem


def _follow(place: str, tables: dict[str, Any], root: type) -> tuple[str, Any, Any]:
    """Return the name, the value and the declared type of the key at msgspec's `place`. Tables count from 1."""
    value: Any = tables
    key, kind = "", _plain(inspect.type_info(root), tables)
    for name, index in re.findall(r"\.(\w+)|\[(\d+)\]", place):
        if name:
            key, value = f"{key}.{name}".lstrip("."), value.get(name)
            members = getattr(kind, "types", [kind])
            fields = {field.encode_name: field.type for field in getattr(kind, "fields", ())}
            kind = fields.get(name) or inspect.LiteralType(tuple(member.tag for member in members))
        else:
            key, value = f"{key}[{int(index) + 1}]", value[int(index)]
            kind = kind.item_types[int(index)] if isinstance(kind, inspect.TupleType) else kind.item_type
        kind = _plain(kind, value)
    return key, value, kind


def _plain(kind: Any, value: Any) -> Any:
    """Narrow a union: drop None, and of several kinds of table keep the one that the value names."""
    if not isinstance(kind, inspect.UnionType):
        return kind
    members = [member for member in kind.types if not isinstance(member, inspect.NoneType)]
    named = [m for m in members if isinstance(m, inspect.StructType) and isinstance(value, dict) and m.tag_field]
    members = [member for member in named if value.get(member.tag_field) == member.tag] or members
    return members[0] if len(members) == 1 else inspect.UnionType(tuple(members))


def _shown(value: Any) -> str:
    """Return a value as an error quotes it."""
    if isinstance(value, dict):
        return "a table"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return f"{len(value)} tables"
    return msgspec.json.encode(value).decode()[:80] if isinstance(value, str | bool) else str(value)[:80]


def _wanted(kind: Any) -> str:
    """Say in words what a key of this type takes."""
    match kind:
        case inspect.IntType() | inspect.FloatType():
            return _wanted_number(kind)
        case inspect.LiteralType():
            return " or ".join(map(_shown, kind.values))
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType() if kind.max_length:
            return f"text in quotes, of {kind.min_length} to {kind.max_length} characters"
        case inspect.StrType():
            return "text in quotes"
        case inspect.TupleType():
            return f"a list of {len(kind.item_types)} values, in square brackets"
        case inspect.ListType() if kind.max_length:
            return f"{kind.min_length} to {kind.max_length} tables, each headed in double square brackets"
        case inspect.VarTupleType() | inspect.ListType():
            return "a list, in square brackets"
        case inspect.CustomType():
            return "a path in quotes"
        case inspect.DictType():
            return f"a table, each value {_wanted(kind.value_type)}"
        case inspect.UnionType():
            return " or ".join(dict.fromkeys(map(_wanted, kind.types)))
    return "a table"


def _wanted_number(kind: inspect.IntType | inspect.FloatType) -> str:
    if kind.gt is not None:
        low = f"above {kind.gt:.12g}, up"
    elif kind.ge is not None:
        low = f"{kind.ge:.12g}"
    else:
        return "a number"
    if kind.le is None:
        return f"a number from {low}"
    whole = "a whole number, " if isinstance(kind, inspect.IntType) else ""
    return f"{whole}{low} to {kind.le:.12g}"
