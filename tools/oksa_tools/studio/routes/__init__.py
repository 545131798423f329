"""The HTTP API that the page calls."""

from oksa_tools.studio.routes import (
    boards,
    changes,
    editing,
    examples,
    feedback,
    labels,
    line,
    maps,
    pieces,
    questions,
    rules,
    teaching,
    training,
)

_MODULES = (
    boards,
    changes,
    editing,
    examples,
    feedback,
    labels,
    line,
    maps,
    pieces,
    questions,
    rules,
    teaching,
    training,
)
ROUTES = [route for module in _MODULES for route in module.api.routes]
