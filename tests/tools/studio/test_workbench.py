"""No stroke is lost, and nobody else's work is overwritten."""

import shutil
from pathlib import Path

import pytest

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.result import PixelSize
from oksa_tools.datasets import Label
from oksa_tools.studio.drafts import DRAFT_FILE, DraftKeeper
from oksa_tools.studio.opening import open_workbench
from oksa_tools.studio.painting import Painting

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
    theirs = Painting.of(recipe).with_boundaries(detection=bytes(recipe.detection.nodes)).recipe
    theirs.save(path)
    with pytest.raises(OksaError, match="changed after the studio opened it"):
        workbench.save(path)
    assert reopened(workbench).painting.recipe.revision == theirs.revision
    assert Recipe.load(path.with_suffix(".unsaved.oksa")).revision == painted.revision


@pytest.mark.parametrize("folder", sorted(STORED.glob("format-*")), ids=lambda folder: folder.name)
def test_a_draft_that_a_release_stored_comes_back(folder, tmp_path):
    path = Path(shutil.copy(folder / "context.oksa", tmp_path))
    kept = DraftKeeper(tmp_path / "home/drafts", str(path), pytest.fail).path
    kept.parent.mkdir(parents=True)
    shutil.copy(folder / "context.draft", kept)
    workbench = open_workbench(path, None, None)
    workbench.close()
    painting = workbench.painting
    assert (painting.unshifted[:3], painting.shift, painting.weights["detection"]) == (bytes([2, 1, 0]), 0.5, {4: 10})
    assert painting.recipe.boundaries.class_names[-1] == "pitch"
    assert painting.corrections == {"/boards/1.png": [Label("pitch", (1, 2, 30, 40), (((1, 2), (31, 2), (31, 42)),))]}


@pytest.mark.parametrize("holder", ["draft", "painting", "label"])
def test_a_draft_with_a_field_of_a_later_release_is_refused_by_name(holder):
    as_plain_data = DRAFT_FILE.read_as(dict)
    draft = as_plain_data.load(STORED / "format-1/context.draft")
    painting = draft["painting"]
    holders = {"draft": draft, "painting": painting, "label": painting["corrections"]["/boards/1.png"][0]}
    holders[holder]["glaze"] = 1
    with pytest.raises(OksaError, match="field `glaze` that is not known here"):
        DRAFT_FILE.decode(as_plain_data.encode(draft))


def test_a_damaged_draft_is_reported_and_kept(workbench, recipe, tmp_path):
    fill_detection(workbench, 1)
    workbench.close()
    (draft,) = (tmp_path / "home/drafts").iterdir()
    draft.write_bytes(draft.read_bytes()[:-9])
    again = reopened(workbench)
    assert again.painting.recipe.revision == recipe.revision
    assert "truncated" in again.notices[-1][0]
    assert draft.with_suffix(".unread").exists()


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
