"""Routes for the maps: their layout, their pictures and the values that colour them."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from starlette.responses import Response

from oksa_fastpath.errors import OksaError
from oksa_tools.studio import grid, mosaic
from oksa_tools.studio.edits import Index
from oksa_tools.studio.painting import MapName
from oksa_tools.studio.routes.api import Api, JsonObject, jpeg
from oksa_tools.studio.workbench import Workbench

api = Api()


class MapRequest(Struct):
    """Names a map. `view` is for `values`, `node` for `loupe`, and `split` and `turn` for `thumbnails`."""

    map: MapName
    view: str = "hits"
    node: Index = 0
    split: Annotated[int, Meta(ge=1, le=2)] = 1
    turn: Index = 0


@api.get("maps/{map}")
def layout(workbench: Workbench, request: MapRequest) -> JsonObject:
    """Return the map's grid, each node's cell, neighbours and training hits, and the names of its features."""
    painting, inspector, _ = workbench.snapshot()
    trained = painting.map(request.map)
    node, neighbour = grid.neighbour_pairs(trained)
    neighbours = np.split(neighbour, np.searchsorted(node, range(1, trained.nodes)))
    extractor, dimensions = inspector.stages.spec.extractor, inspector.stages.detection.dimensions
    names = extractor.description_names(dimensions) if request.map == "recognition" else extractor.names
    if len(names) != trained.feature_count:
        names = [f"feature {index + 1}" for index in range(trained.feature_count)]
    return {
        "hash": trained.hash,
        "columns": trained.columns,
        "rows": trained.rows,
        "cells": trained.cells.tolist(),
        "owners": grid.owners(trained).ravel().tolist(),
        "neighbours": [each.tolist() for each in neighbours],
        "hits": trained.hits.tolist(),
        "features": names,
    }


@api.get("maps/{map}/values")
def values(workbench: Workbench, request: MapRequest) -> list[float]:
    """Return a number for each node: its hits, suspicion, distance to its neighbours, or one feature."""
    trained = workbench.painting.map(request.map)
    views = {f"feature-{index}": column for index, column in enumerate(trained.typical.T)}
    views |= {"hits": trained.hits, "suspicion": trained.suspicion, "distances": grid.neighbour_distances(trained)}
    if request.view not in views:
        raise OksaError(f"the {request.map} map has no view '{request.view}'")
    return list(views[request.view].tolist())


@api.get("maps/{map}/mosaic")
def thumbnails(workbench: Workbench, request: MapRequest) -> Response:
    """Return the map as a mosaic of its thumbnails."""
    return jpeg(mosaic.mosaic(workbench.painting.map(request.map), request.split, request.turn))


@api.get("maps/{map}/loupe")
def loupe(workbench: Workbench, request: MapRequest) -> Response:
    """Return a picture of one node's thumbnails."""
    trained = workbench.painting.map(request.map)
    if request.node >= trained.nodes:
        raise OksaError(f"the {request.map} map has no node {request.node}")
    return jpeg(mosaic.loupe(trained.thumbnails[request.node], request.map == "detection"))
