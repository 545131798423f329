"""New maps for a painted recipe. The features and distances stay, and what the old maps decided is carried over."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.pipeline.placement import MapLookup
from oksa_fastpath.pipeline.stages import ExtractorSpec
from oksa_fastpath.recipe.boundaries import PALETTE, SurfaceClass
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.recipe.norms import Norms
from oksa_fastpath.regions.zones import Zone
from oksa_tools.datasets import Dataset
from oksa_tools.training.blocks import SOUND, sample_blocks
from oksa_tools.training.candidates import OutlineFinder, collect_candidates
from oksa_tools.training.detection import with_block_thumbnails
from oksa_tools.training.mapping import Layout, share_with_the_rare
from oksa_tools.training.options import Progress, silent
from oksa_tools.training.passes import Passes
from oksa_tools.training.recognition import balancing_weights, with_defect_thumbnails
from oksa_tools.training.tabling import with_table

NEW_LOOK = "new_look"  # the class of unknown looks that were taken onto the recognition map, until they are painted

NodeWeights = Mapping[int, float]  # nodes that are not named weigh 1


class NoSuspects(OksaError):
    """There is nothing to build a recognition map from."""


def retrain(
    recipe: Recipe,
    dataset: Dataset,
    node_weights: NodeWeights | None = None,
    *,
    size: tuple[int, int] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Recipe:
    """Return the recipe with a new detection map, on which the looks of the weighted nodes have more room.

    An unknown look on the new map would take the zone of its old node, and pass. So only weighted nodes bring theirs.
    """
    old, passes, samples = recipe.detection, Passes(progress), dataset.without_labels().samples
    emphasis = _emphasis(old, node_weights)
    with threadpool_limits(1):
        blocks = sample_blocks(samples, [], ExtractorSpec.of(recipe), seed, passes)
        progress("Training the detection map", 0)
        vectors, was, novelty = _place(old, blocks.features)
        kept = (novelty <= 1) | (emphasis[was] > 1)
        if kept.sum() < 2:
            raise OksaError("all that these images show is unknown to the recipe; train a new one on them")
        unknown = vectors[~kept], novelty[~kept]
        blocks, vectors, was, novelty = blocks[kept], vectors[kept], was[kept], novelty[kept]
        weights = share_with_the_rare(old.suspicion[was], blocks.stands_for) * emphasis[was]
        layout = Layout.fit(vectors, weights, size or (old.columns, old.rows), old.projection, seed)
        trained = _successor(old, was, layout, blocks.features, blocks.stands_for)
        thresholds = _carried_thresholds(old.novelty_threshold[was], novelty, layout)
        # Among so many blocks some are always just over a threshold, and must not make known ones unknown.
        loosest, _ = _unknown_limits(layout, *unknown)
        trained = structs.replace(trained, novelty_threshold=np.minimum(thresholds, loosest))
        trained = with_table(trained, old.table.box) if old.table else trained
        shares = _shares(
            np.frombuffer(recipe.boundaries.detection, np.uint8)[was], len(Zone), layout, blocks.stands_for
        )
    trained = with_block_thumbnails(trained, layout, blocks, samples, recipe.features.block, passes)
    boundaries = structs.replace(recipe.boundaries, detection_map=trained.hash, detection=median_zones(shares))
    return recipe.replace(detection=trained, boundaries=boundaries)


def rebuild_recognition(
    recipe: Recipe,
    dataset: Dataset,
    node_weights: NodeWeights | None = None,
    *,
    size: tuple[int, int] | None = None,
    seed: int = 0,
    progress: Progress = silent,
    take_in_unknown: bool = False,
) -> Recipe:
    """Return the recipe with a new recognition map, of the defects that the detection boundary now finds.

    Unknown looks stay off the map and so stay unknown, since rules may allow a class what they deny `unknown`. Those of
    weighted nodes, or all with `take_in_unknown`, come onto it in the class NEW_LOOK.
    """
    old, passes, samples = recipe.recognition, Passes(progress), dataset.without_labels().samples
    emphasis, zones, painted = _emphasis(old, node_weights), recipe.boundaries.detection, recipe.boundaries.recognition
    pessimistic = zones.replace(bytes([Zone.DOUBTFUL]), bytes([Zone.SUSPECT]))
    with threadpool_limits(1):
        found = collect_candidates(
            samples, [], OutlineFinder(ExtractorSpec.of(recipe), recipe.detection), [pessimistic, zones], passes
        )
        if found is None:
            raise NoSuspects("the detection boundary finds nothing in these images; paint some nodes as suspect first")
        progress("Training the recognition map", 0)
        vectors, was, novelty = _place(old, found.features)
        kept = (novelty <= 1) | (emphasis[was] > 1) | take_in_unknown
        if kept.sum() < 2:
            raise OksaError("all that the detection boundary finds here is unknown; retrain and take such looks in")
        unknown, found = (vectors[~kept], novelty[~kept]), found.only(kept)
        vectors, was, novelty = vectors[kept], was[kept], novelty[kept]
        classes, numbers = recipe.boundaries.classes, np.frombuffer(painted, np.uint8)[was]
        if (novelty > 1).any():
            classes = _with_new_look(classes)
            numbers[novelty > 1] = [each.name for each in classes].index(NEW_LOOK)
        each_one = np.ones(len(was))
        weights = balancing_weights(numbers) * emphasis[was]
        layout = Layout.fit(vectors, weights, size or (old.columns, old.rows), old.projection, seed)
        trained = _successor(old, was, layout, found.features, each_one)
        thresholds = np.min([trained.novelty_threshold, *_unknown_limits(layout, *unknown)], axis=0)
        trained = structs.replace(trained, novelty_threshold=thresholds)
        shares = _shares(numbers, len(classes), layout, each_one)
    trained = with_defect_thumbnails(trained, layout, found, recipe.features.block, passes)
    boundaries = structs.replace(
        recipe.boundaries, recognition_map=trained.hash, classes=classes, recognition=leading_classes(shares)
    )
    return recipe.replace(
        recognition=trained, boundaries=boundaries, norms=_carried_norms(recipe, trained, was, layout)
    )


def median_zones(shares: np.ndarray) -> bytes:
    """Return each node's zone from `shares` [nodes, zones]. A node is sound only if most of its samples were."""
    return (shares.cumsum(axis=1) <= 0.5).sum(axis=1).astype(np.uint8).tobytes()


def leading_classes(shares: np.ndarray) -> bytes:
    """Return each node's class. Sound needs a majority of `shares`, or it would win where several defects meet."""
    votes = shares.copy()
    votes[shares[:, SOUND] <= 0.5, SOUND] = 0
    return votes.argmax(axis=1).astype(np.uint8).tobytes()


def _emphasis(old: Map, node_weights: NodeWeights | None) -> np.ndarray:
    emphasis = np.ones(old.nodes)
    for node, weight in (node_weights or {}).items():
        if not (0 <= node < old.nodes and 0 < weight <= 1000):
            raise OksaError(f"node {node} cannot weigh {weight}; use a node below {old.nodes} and up to 1000")
        emphasis[node] = weight
    return emphasis


def _place(old: Map, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each sample's vector, its old node, and its novelty score there."""
    lookup = MapLookup(old)
    vectors = lookup.embed(features)
    return vectors, *lookup.place(vectors)


def _carried_thresholds(had: np.ndarray, novelty: np.ndarray, layout: Layout) -> np.ndarray:
    """Return novelty thresholds under which each node's samples stay as novel as they were.

    In a recipe from good pieces the thresholds are the operating point, and far tighter than the layout's own. So
    those that the samples had keep their geometric mean.
    """
    mean_novelty = layout.means(novelty.clip(1e-6, 1)[:, None], np.ones(len(had)), borrowed=10)[:, 0]
    thresholds = layout.typical_distance() / mean_novelty
    return np.asarray(thresholds * np.exp(np.log(had / thresholds[layout.nodes]).mean()), np.float32)


def _unknown_limits(layout: Layout, unknown: np.ndarray, novelty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two upper limits, float32 [nodes], for the thresholds that are to keep the `unknown` vectors out.

    Under the first they stay as novel as they were, as far as the layout's own samples then stay known. Under the
    second they just stay unknown.
    """
    as_novel, just_unknown = np.full((2, len(layout.codebook)), np.inf, np.float32)
    farthest_known = np.full(len(layout.codebook), 1e-6, np.float32)
    np.maximum.at(farthest_known, layout.nodes, 1.01 * layout.distances)
    if len(unknown):
        distances, nodes = KDTree(layout.codebook).query(unknown)
        np.minimum.at(as_novel, nodes, distances**2 / novelty)
        np.minimum.at(just_unknown, nodes, np.maximum(0.99 * distances**2, 1e-6))
    return np.maximum(as_novel, farthest_known), just_unknown


def _carried_norms(recipe: Recipe, trained: Map, was: np.ndarray, layout: Layout) -> Norms | None:
    """Give each new node the class norms that most of its samples had, or a renamed class would lose its checks."""
    norms = recipe.norms
    if norms is None or norms.recognition_map != recipe.recognition.hash:
        return norms
    shares = _shares(
        np.frombuffer(norms.node_classes, np.uint8)[was], len(norms.classes) + 1, layout, np.ones(len(was))
    )
    return structs.replace(norms, recognition_map=trained.hash, node_classes=leading_classes(shares))


def _with_new_look(classes: tuple[SurfaceClass, ...]) -> tuple[SurfaceClass, ...]:
    if any(each.name == NEW_LOOK for each in classes):
        return classes
    unused = [colour for colour in PALETTE if all(each.colour != colour for each in classes)]
    return *classes, SurfaceClass(NEW_LOOK, (unused or PALETTE)[-1])


def _successor(old: Map, was: np.ndarray, layout: Layout, features: np.ndarray, stands_for: np.ndarray) -> Map:
    """Each new node has the mean suspicion that its samples had."""
    suspicion = layout.means(old.suspicion[was, None], stands_for)[:, 0]
    return structs.replace(layout.as_map(old.embedding, features, stands_for, suspicion), search=old.search)


def _shares(numbers: np.ndarray, count: int, layout: Layout, stands_for: np.ndarray) -> np.ndarray:
    """Return [new nodes, count]: the share of a node's samples that have each class, by their `numbers`."""
    return layout.means(np.eye(count, dtype=np.float32)[numbers], stands_for)
