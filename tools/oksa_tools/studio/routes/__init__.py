"""The HTTP API that the page calls."""

from oksa_tools.studio.routes import boards, changes, editing, feedback, labels, line, maps, pieces, rules, training

_MODULES = boards, changes, editing, feedback, labels, line, maps, pieces, rules, training
ROUTES = [route for module in _MODULES for route in module.api.routes]
