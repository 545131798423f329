"""No stroke is lost, and nobody else's work is overwritten."""

import shutil
from pathlib import Path

import pytest

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import PixelSize
from oksa_tools.datasets import Label
from oksa_tools.studio import drafts
from oksa_tools.studio.corrections import Correction, CorrectionStore
from oksa_tools.studio.drafts import DRAFT_FILE, WHOLE_DRAFT_FILE, draft_path
from oksa_tools.studio.earlier_work import earlier_work
from oksa_tools.studio.edits import Paint, SetClass, SetScale, Weigh
from oksa_tools.studio.opening import open_workbench
from oksa_tools.studio.painting import Painting
from oksa_tools.studio.routes import labels
from oksa_tools.studio.routes.api import PathRequest
from tests.daemon.parts import edits
from tests.waiting import eventually

STORED = Path(__file__).parents[2] / "stored"


def fill_detection(workbench, zone):
    with workbench.changing() as timeline:
        zones = bytes([zone]) * timeline.present.recipe.detection.nodes
        timeline.advance(timeline.present.with_boundaries(detection=zones).replace(unshifted=zones))
    return workbench.painting.recipe


def reopened(workbench):
    workbench.close()
    again = open_workbench(workbench.path, None, None)
    again.close()
    return again


def test_unsaved_strokes_outlive_the_process_until_they_are_saved(workbench, path, recipe):
    painted = fill_detection(workbench, 1)
    again = reopened(workbench)
    assert (again.painting.recipe.revision, Recipe.load(path).revision) == (painted.revision, recipe.revision)
    again.save(path)
    assert Recipe.load(path).revision == painted.revision
    assert not reopened(again).timeline.past


def test_unsaved_strokes_go_on_top_of_other_changes_to_the_file(workbench, path, recipe):
    painted = fill_detection(workbench, 1)
    recipe.replace(pixel_size=PixelSize(2, 2)).save(path)
    restored = reopened(workbench).painting.recipe
    assert (restored.boundaries, restored.pixel_size) == (painted.boundaries, PixelSize(2, 2))


def test_strokes_are_set_aside_when_someone_else_repainted_the_file(workbench, path, recipe):
    painted = fill_detection(workbench, 1)
    theirs = Painting.of(recipe).with_boundaries(detection=bytes([2]) * recipe.detection.nodes).recipe
    theirs.save(path)
    with pytest.raises(OksaError, match="changed after the studio opened it"):
        workbench.save(path)
    merged = bytes(1 if zone == 2 else 2 for zone in recipe.boundaries.detection)
    assert reopened(workbench).painting.recipe.boundaries.detection == merged
    assert Recipe.load(path.with_suffix(".unsaved.oksa")).revision == painted.revision


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*")), ids=lambda folder: folder.name)
def test_a_draft_that_a_release_stored_comes_back(folder, tmp_path):
    path = Path(shutil.copy(folder / "context.oksa", tmp_path))
    kept = draft_path(tmp_path / "home/drafts", str(path))
    kept.parent.mkdir(parents=True)
    shutil.copy(folder / "context.draft", kept)
    workbench = open_workbench(path, None, None)
    workbench.close()
    painting = workbench.painting
    assert (painting.unshifted[:3], painting.shift, painting.weights["detection"]) == (bytes([2, 1, 0]), 0.5, {4: 10})
    assert painting.recipe.boundaries.class_names[-1] == "pitch"
    label = Label("pitch", (1, 2, 30, 40), (((1, 2), (31, 2), (31, 42)),))
    assert CorrectionStore(kept.parent).load() == {"/boards/1.png": Correction([label])}
    assert DRAFT_FILE.load(kept) and reopened(workbench).painting.recipe.revision == painting.recipe.revision


@pytest.mark.parametrize("holder", ["draft", "painting", "label"])
def test_a_draft_with_a_field_of_a_later_release_is_refused_by_name(holder):
    as_plain_data = WHOLE_DRAFT_FILE.read_as(dict)
    draft = as_plain_data.load(STORED / "format-1/context.draft")
    painting = draft["painting"]
    holders = {"draft": draft, "painting": painting, "label": painting["corrections"]["/boards/1.png"][0]}
    holders[holder]["glaze"] = 1
    with pytest.raises(OksaError, match="field `glaze` that is not known here"):
        WHOLE_DRAFT_FILE.decode(as_plain_data.encode(draft))


def test_a_damaged_draft_is_reported_and_kept(workbench, recipe, tmp_path):
    fill_detection(workbench, 1)
    workbench.close()
    (draft,) = (tmp_path / "home/drafts").glob("*.draft")
    draft.write_bytes(draft.read_bytes()[:-9])
    again = reopened(workbench)
    assert again.painting.recipe.revision == recipe.revision
    assert "truncated" in again.notices.latest[-1][0]
    assert draft.with_suffix(".unread").exists()


def change(workbench, edit):
    with workbench.changing() as timeline:
        timeline.advance(edit.apply(timeline.present))
    return workbench.painting.recipe


def dab(workbench, node):
    """Gives the node its next zone, as `edits.painted` does."""
    recipe = workbench.painting.recipe
    zone = ["doubtful", "suspect", "sound"][recipe.boundaries.detection[node]]
    return change(workbench, Paint(map="detection", hash=recipe.detection.hash, nodes=[node], name=zone))


def test_two_studios_keep_their_own_drafts_and_the_next_gets_both(workbench, path, recipe):
    second = open_workbench(path, None, None)
    assert "Another studio" in second.notices.latest[-1][0]
    dab(workbench, 0)
    dab(second, 1)
    second.close()
    assert reopened(workbench).painting.recipe.revision == edits.painted(recipe, 0, 1).revision
    assert len(list(workbench.drafts_folder.glob("*.draft"))) == 1


def test_saving_takes_in_what_another_studio_saved_and_undo_does_not_take_that_back(workbench, path, recipe):
    second = open_workbench(path, None, None)
    dab(workbench, 0)
    dab(second, 1)
    second.save(path)
    second.close()
    workbench.save(path)
    assert Recipe.load(path).revision == edits.painted(recipe, 0, 1).revision
    workbench.timeline.undo()
    assert workbench.painting.recipe.revision == edits.painted(recipe, 1).revision


def test_steady_painting_is_drafted_and_the_maps_are_written_once(workbench, monkeypatch):
    monkeypatch.setattr(drafts, "DELAY_SECONDS", 0.2)
    folder, seen = workbench.drafts_folder, set()

    def stroke_and_look():
        dab(workbench, 0 if not seen else 1)
        for draft in folder.glob("*.draft"):
            if not draft.name.startswith("."):
                seen.add(
                    (draft.stat().st_mtime_ns, next(folder.glob("*.oksa")).stat().st_mtime_ns, draft.stat().st_size)
                )
        return len(seen) > 1

    eventually(stroke_and_look)
    assert len({core for _, core, _ in seen}) == 1 and max(size for *_, size in seen) < 10_000


def test_an_unsaved_scale_and_new_name_outlast_a_change_of_the_files_rules(workbench, path, recipe):
    change(workbench, SetScale(across=2.0, along=3.0))
    mine = change(workbench, SetClass(old="crack", name="shake", colour="#112233"))
    edits.retitled(recipe, "the mill's").save(path)
    assert reopened(workbench).painting.recipe.revision == edits.retitled(mine, "the mill's").revision


def test_weights_and_the_advice_to_rebuild_outlast_saving_and_a_restart(workbench, path, recipe):
    change(workbench, Weigh(map="detection", hash=recipe.detection.hash, nodes=[4], weight=10))
    fill_detection(workbench, 1)
    workbench.save(path)
    again = reopened(workbench)
    assert (again.painting.weights["detection"], again.painting.recognition_built_for) == (
        {4: 10},
        recipe.boundaries.detection,
    )
    assert not again.timeline.past and not list(again.drafts_folder.glob("*.oksa"))


def test_earlier_work_on_a_folder_is_offered(workbench, path, recipe, boards_folder, tmp_path):
    recipe.replace(trained_on="/elsewhere").save("other.oksa")
    (tmp_path / "recipes").mkdir()
    workbench.save(moved := tmp_path / "recipes/spruce.oksa")
    dab(workbench, 0)
    workbench.close()
    offers = earlier_work(workbench.drafts_folder, boards_folder)
    assert {each.name: (each.of_these_images, each.unsaved) for each in offers} == {
        moved.name: (True, True),
        "pine.oksa": (True, False),
        "other.oksa": (False, False),
    }


def test_corrections_outlast_exports_a_new_recipe_file_and_restarts(workbench, path, recipe, boards_folder):
    def correct(folder):
        library = workbench.open_images(Path(shutil.copytree(boards_folder, folder)).resolve())
        everywhere = {"map": "recognition", "hash": recipe.recognition.hash, "nodes": list(range(48))}
        labels.correct_labels(workbench, labels.RelabelRequest(**everywhere, name="resin"))
        eventually(lambda: not workbench.job.running, 300)
        return [library.labels(sample.address, workbench.painting) for sample in library.dataset.samples]

    wanted = {folder: correct(folder) for folder in ("first", "second")}
    labels.export(workbench, PathRequest("second.json"))
    workbench.close()
    edits.trained_anew(recipe).save(path)
    for folder, is_exported in ("first", False), ("second", True):
        again = open_workbench(path, Path(folder), None)
        library, painting = again.images, again.painting
        assert [library.labels(sample.address, painting) for sample in library.dataset.samples] == wanted[folder]
        assert {again.corrections.is_exported(key, {}) for key in library.corrected(painting)} == {is_exported}
        labels.discard_corrections(again)
        assert not library.corrected(again.painting)
        with again.changing() as timeline:
            timeline.undo()
        again.close()
    assert len(CorrectionStore(workbench.drafts_folder).load()) == 2 * len(library.corrected(painting)) > 0


def test_saving_replaces_no_other_file(workbench, tmp_path):
    (other := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(OksaError, match="exists already"):
        workbench.save(other)
    assert other.read_text() == "mine"


def test_the_training_folder_opens_with_its_labels_unless_they_are_withheld(path, boards_folder):
    for use_labels in True, False:
        opened = open_workbench(path, None, None, use_labels)
        opened.close()
        assert (opened.images.folder, opened.images.labelled) == (boards_folder, use_labels)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [(["no/such.oksa"], "no such folder"), ([__file__], "not an Oksa recipe"), (["--station", "x"], "no key for")],
)
def test_the_command_names_what_is_wrong(oksa, arguments, problem):
    done = oksa("studio", *arguments, "--no-browser", check=False, timeout=300)
    assert done.returncode and problem in done.stderr
