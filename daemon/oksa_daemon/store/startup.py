"""Brings the store into order before the processes start: mends what was lost, and takes in changed recipe files."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from oksa_daemon.parts import describe_change
from oksa_daemon.store.feedback import FeedbackStore
from oksa_daemon.store.history import HISTORY_DATABASE, Change, Copy
from oksa_daemon.store.plans import ChangePlan, Planner
from oksa_daemon.store.revisions import Latest, RevisionStore, change_to
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError

_CONFIG = "config"


@dataclass
class StartReport:
    """What a person should hear of a start, in sentences."""

    losses: list[str] = field(default_factory=list)  # of files in the state folder
    surprises: list[str] = field(default_factory=list)  # of recipe files


def start_store(state_dir: Path, recipes: Mapping[int, Recipe]) -> StartReport:
    """Store the station file's recipes, given by number. The history's last change then names the revision to run.

    What was pushed and learned stays in force, but for what has been changed in a file. So does the selected number.
    """
    store, report = RevisionStore(state_dir), StartReport()
    store.folder.mkdir(parents=True, exist_ok=True)
    for draft in store.folder.glob(".*.draft"):
        draft.unlink()
    for recipe in recipes.values():
        store.add_core(recipe)
    report.losses += recover_history(store, recipes)
    before = store.history.last()
    feedback_store = FeedbackStore(state_dir, on_loss=report.losses.append if before else None)
    feedback_store.recover()
    selected = before.number if before and before.number in recipes else min(recipes)

    changes: list[Change] = []
    copies: list[Copy] = []
    for number, file in recipes.items():
        known = [copy.revision for copy in store.history.copies(number, is_file=True, count=1)]
        store.add(file)
        _mend_latest(store, number)
        if known != [file.revision]:
            changes += _take_file(store, feedback_store, number, file, copies, report)
        elif damage := _damage(store, number):
            problem = f"{damage}; restore a backup, or put a pulled copy of recipe {number} in place of its recipe file"
            if number == selected:
                raise OksaError(problem)
            report.losses.append(problem)
    # The history's last change names the running revision, so it must be one of the selected number.
    changes.sort(key=lambda change: change.number == selected)
    if (changes[-1] if changes else store.active()).number != selected:
        changes.append(store.selection(selected, _CONFIG))
    if changes or copies:
        store.commit(changes, copies)
    for number in recipes:
        store.note_latest(number)
    return report


def foresee_start(state_dir: Path, number: int, file: Recipe) -> tuple[Recipe, list[str]]:
    """Return what a recipe number would run after a start with this file, and remarks on it. This writes nothing."""
    store = RevisionStore(state_dir, read_only=True)
    try:
        if not store.history.path.exists() or not store.history.last(number=number):
            return file, []
        plan = Planner(store, FeedbackStore(state_dir, read_only=True), number).taking_file(file)
    except (OSError, sqlite3.Error, OksaError) as error:
        return file, [f"the numbers are the file's, as what was pushed cannot be read in {state_dir}: {error}"]
    remarks = [f"warning: {text}" for text in describe_surprises(plan)]
    if plan.recipe.revision != plan.running.revision:
        remarks.append(f"the next start takes from the file: {describe_change(plan.running, plan.recipe)}")
    if plan.recipe.revision != file.revision:
        remarks.append(
            f"it runs as revision {plan.recipe.revision}, with the station's own {describe_change(file, plan.recipe)}"
        )
    return plan.recipe, remarks


def describe_surprises(plan: ChangePlan) -> list[str]:
    """Say what taking in a recipe file does besides what was changed in it, or what of it cannot be taken in."""
    if plan.misfits:
        return [f"the file is not taken in, as it differs from a push and {plan.clashes[0]}"]
    return [f"a push and the file have both changed {clash}" for clash in plan.clashes] + plan.warnings


def recover_history(store: RevisionStore, recipes: Mapping[int, Recipe]) -> list[str]:
    """If the history is lost, begin a new one from the stored revisions, and say so. `recipes` are the files'."""
    state_dir, name = store.folder.parent, HISTORY_DATABASE.file_name
    loss = HISTORY_DATABASE.find_loss(state_dir) or (None if store.history.last() else "empty")
    if loss is None:
        return []
    latest = {int(path.stem): each for path in store.folder.glob("*.latest") if (each := store.latest(int(path.stem)))}
    if not latest and set(store.revisions()) - {recipe.revision for recipe in recipes.values()}:
        raise OksaError(
            f"{store.history.path}: {loss}, so it is not known which revision was running; restore a backup, or move "
            f"{store.folder} away to start on the recipe files"
        )
    if loss == "damaged":
        HISTORY_DATABASE.set_aside(state_dir)
    if latest:
        store.commit(*_recovered_history(store, latest))
        return [f"{name} was {loss}, so the history is lost; the latest revisions run on"]
    return [f"{name} was damaged, so the history is lost"] if loss == "damaged" else []


def _recovered_history(store: RevisionStore, latest: dict[int, Latest]) -> tuple[list[Change], list[Copy]]:
    """List every stored revision, the latest ones last, so that none is deleted and a rollback can reach it."""
    numbers = sorted(latest, key=lambda number: latest[number].change)
    by_core = {latest[number].repaint.core: number for number in numbers}
    current = {each.revision for each in latest.values()}
    changes = []

    def note(recipe: Recipe, number: int, summary: str) -> None:
        changes.append(change_to(recipe, who=_CONFIG, action="recover", number=number, undo=None, summary=summary))

    for revision in store.revisions():
        if revision not in current and (recipe := store.get(revision)):
            note(recipe, by_core.get(recipe.core_hash, numbers[-1]), "found in the state folder")
    for number in numbers:
        if (core := store.with_core(latest[number].repaint.core)) is None:
            raise OksaError(f"{store.folder}: the history and the maps of recipe {number} are lost; restore a backup")
        store.add(recipe := latest[number].repaint.apply(core))
        note(recipe, number, "the latest before the history was lost")
    return changes, [Copy(number=number, revision=each.file, is_file=True) for number, each in latest.items()]


def _mend_latest(store: RevisionStore, number: int) -> None:
    """Write the number's latest revision anew from its second copy, if its own file is damaged."""
    last, second = store.history.last(number=number), store.latest(number)
    if last and second and second.revision == last.revision and (core := store.with_core(second.repaint.core)):
        store.add(second.repaint.apply(core))


def _damage(store: RevisionStore, number: int) -> str | None:
    try:
        if last := store.history.last(number=number):
            store.load(last.revision)
    except OksaError as error:
        return str(error).removesuffix("; copy it again")
    return None


def _take_file(
    store: RevisionStore,
    feedback_store: FeedbackStore,
    number: int,
    file: Recipe,
    copies: list[Copy],
    report: StartReport,
) -> list[Change]:
    """Return the change, if any, that a new or changed recipe file makes. If it is taken in, it joins `copies`."""
    last, recipe, summary = store.history.last(number=number), file, "recipe file"
    if damage := _damage(store, number):
        report.losses.append(f"{damage}, so the file of recipe {number} runs as it is")
    elif last:
        plan = Planner(store, feedback_store, number).taking_file(file)
        report.surprises += [f"recipe {number}: {text}" for text in describe_surprises(plan)]
        if plan.misfits:
            return []
        if plan.teaching:
            feedback_store.add_teaching(plan.teaching)
        recipe, summary = plan.recipe, f"recipe file: {describe_change(plan.running, plan.recipe)}"
    copies.append(Copy(number=number, revision=file.revision, is_file=True))
    if last and last.revision == recipe.revision:
        return []
    store.add(recipe)
    return [change_to(recipe, who=_CONFIG, action="config", number=number, undo=last and last.id, summary=summary)]
