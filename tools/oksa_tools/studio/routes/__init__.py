"""The HTTP API that the page calls."""

from oksa_tools.studio.routes import boards, editing, feedback, line, maps, training

ROUTES = [route for module in (boards, editing, feedback, line, maps, training) for route in module.api.routes]
