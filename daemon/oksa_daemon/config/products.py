"""A product is a recipe number. People also name it by its recipe file, without the suffix."""

from collections.abc import Mapping

from oksa_fastpath.errors import OksaError


def find_product(names: Mapping[int, str], wanted: str) -> int:
    """Return the recipe number that `wanted` is or names, in any letter case. Raises OksaError unless there is one."""
    text = wanted.strip().casefold()
    found = [number for number in names if str(number) == text.lstrip("0")]
    found = found or [number for number, name in names.items() if name.casefold() == text]
    if len(found) != 1:
        known = ", ".join(f"{number} {name}" for number, name in names.items())
        raise OksaError(f"{'several products are' if found else 'no product is'} named {wanted!r}; there are: {known}")
    return found[0]
