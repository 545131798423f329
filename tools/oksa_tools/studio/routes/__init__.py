"""What the page can ask."""

from oksa_tools.studio.routes import boards, editing, feedback, line, maps, training

ROUTES = [route for module in (boards, editing, feedback, line, maps, training) for route in module.api.routes]
