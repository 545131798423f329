from pathlib import Path

from oksa_daemon.store.packed_repaint import PACKED_RECIPE_FILE
from oksa_daemon.store.repaint import REPAINT_FILE, Repaint
from oksa_fastpath.recipe.boundaries import BOUNDARIES_FILE
from oksa_fastpath.recipe.recipe import RECIPE_FILE
from oksa_tools.remote.payload import PushPayload


def test_a_recipe_is_split_without_unpacking_just_as_the_station_splits_it(recipe, recipe_file):
    for small, whole in PushPayload.load(recipe_file).pushes, PushPayload.of(recipe).pushes:
        assert small.repaint == REPAINT_FILE.encode(Repaint.of(recipe)) and len(small.repaint) < 5000
        assert RECIPE_FILE.encode(RECIPE_FILE.decode(whole.recipe)) == Path(recipe_file).read_bytes()
    [push] = PushPayload.load(recipe_file, boundaries_only=True).pushes
    assert BOUNDARIES_FILE.decode(push.boundaries) == recipe.boundaries
    assert PACKED_RECIPE_FILE.max_bytes == RECIPE_FILE.max_bytes
