"""New maps for a painted recipe. The features and distances stay, and the painted classes are carried over."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from oksa_fastpath.boundaries import Zone
from oksa_fastpath.detection import Mapper
from oksa_fastpath.errors import OksaError
from oksa_fastpath.maps import Map
from oksa_fastpath.recipe import Recipe
from oksa_tools.datasets import Dataset
from oksa_tools.training.blocks import sample_blocks
from oksa_tools.training.candidates import Finder, collect_candidates
from oksa_tools.training.detection import with_block_thumbnails
from oksa_tools.training.mapping import Layout, share_with_the_rare
from oksa_tools.training.options import Progress, silent
from oksa_tools.training.passes import Passes, Surveyor
from oksa_tools.training.recognition import balancing_weights, with_defect_thumbnails

NodeWeights = Mapping[int, float]  # nodes that are not named weigh 1


def retrain(
    recipe: Recipe,
    dataset: Dataset,
    node_weights: NodeWeights | None = None,
    *,
    size: tuple[int, int] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Recipe:
    """A new detection map, on which the looks of the weighted nodes have more room."""
    old, passes, samples = recipe.detection, Passes(progress), dataset.without_labels().samples
    emphasis = _emphasis(old, node_weights)
    with threadpool_limits(1):
        blocks = sample_blocks(samples, [], _surveyor(recipe), seed, passes)
        progress("Training the detection map", 0)
        vectors, was = _place(old, blocks.features)
        weights = share_with_the_rare(old.suspicion[was], blocks.stands_for) * emphasis[was]
        layout = Layout.fit(vectors, weights, size or (old.columns, old.rows), old.projection, seed)
        trained, zones = _carry_over(old, recipe.boundaries.detection, was, layout, blocks.features, blocks.stands_for)
    trained = with_block_thumbnails(trained, layout, blocks, samples, recipe.features.block, passes)
    boundaries = structs.replace(recipe.boundaries, detection_map=trained.hash, detection=zones)
    return recipe.replace(detection=trained, boundaries=boundaries)


def rebuild_recognition(
    recipe: Recipe,
    dataset: Dataset,
    node_weights: NodeWeights | None = None,
    *,
    size: tuple[int, int] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Recipe:
    """A new recognition map, of the defects that the detection boundary finds as it is painted now."""
    old, passes, samples = recipe.recognition, Passes(progress), dataset.without_labels().samples
    emphasis, zones = _emphasis(old, node_weights), recipe.boundaries.detection
    pessimistic = zones.replace(bytes([Zone.DOUBTFUL]), bytes([Zone.SUSPECT]))
    with threadpool_limits(1):
        found = collect_candidates(
            samples, [], Finder(_surveyor(recipe), recipe.detection), [zones, pessimistic], passes
        )
        if found is None:
            raise OksaError("the detection boundary finds nothing in these images; paint some nodes as suspect first")
        progress("Training the recognition map", 0)
        vectors, was = _place(old, found.features)
        weights = balancing_weights(np.frombuffer(recipe.boundaries.recognition, np.uint8)[was]) * emphasis[was]
        layout = Layout.fit(vectors, weights, size or (old.columns, old.rows), old.projection, seed)
        trained, named = _carry_over(old, recipe.boundaries.recognition, was, layout, found.features, np.ones(len(was)))
    trained = with_defect_thumbnails(trained, layout, found, recipe.features.block, passes)
    boundaries = structs.replace(recipe.boundaries, recognition_map=trained.hash, recognition=named)
    return recipe.replace(recognition=trained, boundaries=boundaries)


def _surveyor(recipe: Recipe) -> Surveyor:
    return Surveyor(recipe.features, recipe.belt, recipe.channels)


def _emphasis(old: Map, node_weights: NodeWeights | None) -> np.ndarray:
    emphasis = np.ones(old.nodes)
    for node, weight in (node_weights or {}).items():
        if not (0 <= node < old.nodes and 0 < weight <= 1000):
            raise OksaError(f"node {node} cannot weigh {weight}; use a node below {old.nodes} and up to 1000")
        emphasis[node] = weight
    return emphasis


def _place(old: Map, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mapper = Mapper(old)
    vectors = mapper.embed(features)
    return vectors, mapper.place(vectors)[0]


def _carry_over(
    old: Map, painted: bytes, was: np.ndarray, layout: Layout, features: np.ndarray, stands_for: np.ndarray
) -> tuple[Map, bytes]:
    """Each new node takes the class that most of its samples had, and their mean suspicion."""
    used, classes = np.unique(np.frombuffer(painted, np.uint8), return_inverse=True)
    votes = layout.means(np.eye(len(used), dtype=np.float32)[classes[was]], stands_for)
    suspicion = layout.means(old.suspicion[was, None], stands_for)[:, 0]
    trained = structs.replace(layout.as_map(old.embedding, features, stands_for, suspicion), search=old.search)
    return trained, used[votes.argmax(axis=1)].tobytes()
