import pickle

import msgspec
import pytest
from msgspec import Raw, structs

from oksa_fastpath import OksaError, Recipe
from oksa_fastpath.recipe.packed import PACKED_RECIPE_FILE, split_recipe
from oksa_fastpath.recipe.recipe import RECIPE_FILE, CrackJoining
from oksa_fastpath.storage import FileFormat, Stored, content_hash, pack, unpack


class Knot(Stored, frozen=True):
    size_mm: float


class LaterKnot(Stored, frozen=True):
    size_mm: float
    depth_mm: float = 0.5


def test_each_version_passes_through_the_migrations_after_it():
    steps = (lambda body: {"inches": body["size"]}), None, (lambda body: {"size_mm": 25 * body["inches"]})
    latest = FileFormat("knot", Knot, 1000, steps)
    bodies = {"size": 2}, {"inches": 2}, {"inches": 2}, {"size_mm": 50}
    for version, body in enumerate(bodies, 1):
        data = FileFormat("knot", dict, 1000, steps[: version - 1]).encode(body)
        assert data.startswith(b"oksa knot %d\n" % version)
        assert latest.decode(data) == Knot(50)
    with pytest.raises(OksaError, match="not a valid knot file"):
        latest.decode(FileFormat("knot", dict, 1000).encode({}))


def test_a_new_optional_field_changes_no_hash_until_it_is_used():
    later = unpack(pack(Knot(3.0)), LaterKnot)
    assert content_hash(later) == content_hash(pickle.loads(pickle.dumps(later))) == content_hash(Knot(3.0))
    with pytest.raises(OksaError, match="`depth_mm` that is not known here; upgrade"):
        FileFormat("knot", Knot, 1000).decode(FileFormat("knot", LaterKnot, 1000).encode(LaterKnot(3.0, 1.0)))


def test_every_struct_in_a_recipe_refuses_unknown_fields_and_packs_as_it_did():
    lenient, waiting, seen = [], [msgspec.inspect.type_info(Recipe)], set()
    while waiting:
        kind = waiting.pop()
        if isinstance(kind, msgspec.inspect.StructType):
            if kind.cls in seen:
                continue
            seen.add(kind.cls)
            lenient += [] if kind.forbid_unknown_fields else [kind.cls.__name__]
            # A recipe is hashed field by field, so the header that grows with the 16th does not matter to it.
            assert len(kind.fields) <= 15 or kind.cls is Recipe, kind.cls
            waiting += [field.type for field in kind.fields]
        waiting += [*getattr(kind, "types", ()), *getattr(kind, "item_types", ())]
        waiting += [getattr(kind, name) for name in ("item_type", "value_type") if hasattr(kind, name)]
    assert len(seen) > 25
    assert lenient == []


def test_a_recipe_from_a_later_release_is_refused_by_name(recipe_file):
    fields = PACKED_RECIPE_FILE.load(recipe_file) | {"moisture": Raw(pack(12))}
    with pytest.raises(OksaError, match="`moisture` that is not known"):
        RECIPE_FILE.decode(PACKED_RECIPE_FILE.encode(fields))


def test_tuned_constants_are_stored_and_belong_to_the_revision(recipe, recipe_file):
    fields = PACKED_RECIPE_FILE.load(recipe_file)
    assert split_recipe(fields)[0] == recipe.core_hash
    assert {"crack_joining"} < set(fields) and "tuning" in msgspec.msgpack.decode(fields["features"])
    retuned = structs.replace(recipe.features, tuning=structs.replace(recipe.features.tuning, threshold=0.5))
    joined = CrackJoining(max_gap=3.0, elongation=4.0)
    assert (
        len(
            {each.revision for each in (recipe, recipe.replace(features=retuned), recipe.replace(crack_joining=joined))}
        )
        == 3
    )
