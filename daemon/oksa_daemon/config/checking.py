"""Checks of the files that a station names."""

from oksa_daemon.config.station import Station
from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.grading.faces import Sides, unseen_by


def load_recipes(station: Station) -> dict[int, Recipe]:
    """Return the station's recipes by number, after checking that they and the cameras' files fit together."""
    recipes = {number: Recipe.load(path) for number, path in station.recipes.items()}
    for number, recipe in recipes.items():
        check_faces(recipe, station.sides, str(station.recipes[number]))
    for index, camera in enumerate(station.cameras, 1):
        try:
            camera.check()
            camera.load_calibration()
        except OksaError as error:
            raise OksaError(f"camera[{index}]: {error}") from error
        for number, recipe in recipes.items():
            if camera.pixel_size is None and recipe.pixel_size is None:
                raise OksaError(
                    f"camera[{index}].mm_per_pixel is missing, and {station.recipes[number]} does not state it; "
                    "measure it with `oksa calibrate`"
                )
            try:
                recipe.check_pixel_size(camera.pixel_size)
            except OksaError as error:
                raise OksaError(f"camera[{index}] and {station.recipes[number]}: {error}") from error
    return recipes


def check_faces(recipe: Recipe, sides: Sides, source: str) -> None:
    """Refuse a limit on a face that no camera sees, since every piece would hold it. The error begins with `source`."""
    if missing := unseen_by(recipe.grading.rules, sides):
        cameras = f"{len(sides)} camera{'s' * (len(sides) > 1)}"
        stated = ", ".join(side or "not stated" for side in sides)
        hint = f" (side: {stated})" if any(sides) else ", with no side stated"
        raise OksaError(f"{source}: {missing}, but the station has {cameras}{hint}")
