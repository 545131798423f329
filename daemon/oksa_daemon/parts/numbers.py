"""The numbers by which the PLC knows a recipe's grades, classes and limits."""

from collections import Counter

from oksa_daemon.parts.renames import find_renames, with_renames
from oksa_fastpath import Recipe
from oksa_fastpath.grading import Rules
from oksa_fastpath.grading.wording import describe_limit


def renumbering(old: Recipe, new: Recipe) -> list[str]:
    """Say which numbers would mean something else to the PLC. A new name, or a new number at the end, changes none."""
    old = with_renames(old, find_renames(old, new))
    before, after = old.grading.rules.written_out(), new.grading.rules.written_out()
    grades = _grade_names(before, after)
    changes = _changed("grade", grades, new.grading.grade_names)
    limits = (
        [] if changes else _moved_limits(_limit_names(before, grades), _limit_names(after, new.grading.grade_names))
    )
    return changes + _changed("class", old.boundaries.class_names[1:], new.boundaries.class_names[1:]) + limits


def _grade_names(before: Rules, after: Rules) -> list[str]:
    """Return the old grades' names, but the new name for one that has changed in nothing else."""
    names, new_names = [grade.name for grade in before.grades], [grade.name for grade in after.grades]
    for index, (was, now) in enumerate(zip(before.grades, after.grades, strict=False)):
        is_fresh = was.name not in new_names and now.name not in names
        if is_fresh and (was.accept, was.allow, was.limits) == (now.accept, now.allow, now.limits):
            names[index] = now.name
    return names


def _changed(kind: str, before: list[str], after: list[str]) -> list[str]:
    changes = []
    for number, name in enumerate(before, 1):
        if number <= len(after) and after[number - 1] != name:
            changes.append(f"{kind} {number} would be {after[number - 1]}, not {name}")
        elif number > len(after) and name in after:
            changes.append(f"{kind} {name} would be {after.index(name) + 1}, not {number}")
    return changes


def _limit_names(rules: Rules, grade_names: list[str]) -> list[tuple[str, str, int]]:
    """Name each limit by its grade and by what it measures. Those that are alike are counted."""
    seen = Counter[tuple[str, str]]()
    names = []
    for grade, grade_name in zip(rules.grades, grade_names, strict=True):
        for limit in grade.limits:
            seen[key := (grade_name, describe_limit(limit))] += 1
            names.append((*key, seen[key]))
    return names


def _moved_limits(before: list[tuple[str, str, int]], after: list[tuple[str, str, int]]) -> list[str]:
    numbers = {name: number for number, name in enumerate(after, 1)}
    moved = [(number, numbers[name]) for number, name in enumerate(before, 1) if numbers.get(name, number) != number]
    if not moved:
        return []
    others = f", and {len(moved) - 1} more limits would move" if moved[1:] else ""
    return [f"in deciding_rule, limit {moved[0][0]} would be {moved[0][1]}{others}"]
