"""What the tables of a rules file share."""

from typing import Annotated, Any

from msgspec import Meta, structs

from oksa_fastpath.storage import Stored

Name = Annotated[str, Meta(min_length=1, max_length=64)]
Names = Annotated[tuple[Name, ...], Meta(max_length=256)]
Millimetres = Annotated[float, Meta(gt=0, le=1e9)]


class RulesTable(Stored, frozen=True, kw_only=True):
    """A table of the rules file, which a recipe stores under the same keys."""

    def _store_floats(self, *names: str) -> None:
        """Turn whole numbers into floats. A stored 25 would be read back as 25.0, which has another content hash."""
        for name in names:
            structs.force_setattr(self, name, _with_floats(getattr(self, name)))


def _with_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {_with_floats(key): _with_floats(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_with_floats, value))
    return float(value) if isinstance(value, int) else value
