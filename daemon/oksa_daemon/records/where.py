"""A scope as SQL."""

from typing import Any, NamedTuple

from oksa_daemon.records.record import Scope


class Where(NamedTuple):
    """A condition on the table `pieces`, and the values of its named parameters."""

    test: str
    values: dict[str, Any]


def within(scope: Scope, by_time: bool = True) -> Where:
    """Return the condition for a scope's pieces. Without `by_time`, SQLite does not use the index of their times."""
    time = "pieces.time" if by_time and scope.order is None else "+pieces.time"
    tests = {
        "since": f"{time} >= :since",
        "until": f"{time} < :until",
        "order": "order_name = :order",
        "product": "(recipe_number = :product OR recipe_name = :product)",
    }
    values = {name: value for name in tests if (value := getattr(scope, name)) is not None}
    return Where(" AND ".join(tests[name] for name in values) or "1", values)
