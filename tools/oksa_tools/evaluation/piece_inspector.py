"""The inspector for pieces whose faces are image files."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.geometry import Mounting
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.result import Result, Side
from oksa_tools.evaluation.file_inspector import FileInspector
from oksa_tools.evaluation.grouping import PieceFiles


@dataclass(frozen=True)
class PieceInspector:
    """One camera for each face, all with the same recipe. It travels to a cluster's workers."""

    cameras: Sequence[FileInspector]
    mountings: Sequence[Mounting] = (Mounting(),)

    @property
    def recipe(self) -> Recipe:
        """The recipe of every camera."""
        return self.cameras[0].recipe

    @property
    def sides(self) -> list[Side | None]:
        """The side that each camera sees, as `group_faces` takes them."""
        return [mounting.side for mounting in self.mountings]

    def inspect_faces(self, piece: PieceFiles) -> list[tuple[np.ndarray, Inspection]]:
        """Return each face's pixels and inspection. An OksaError names the file, or the face that has none."""
        found = []
        for number, (sample, camera, mounting) in enumerate(
            zip(piece.faces, self.cameras, self.mountings, strict=True)
        ):
            if sample is None:
                face = f"the {mounting.side} side" if mounting.side else f"face {number + 1}"
                raise OksaError(f"{piece.name}: no image shows {face}")
            image = sample.read()
            try:
                inspection = camera.inspector.inspect_face(image, number)
            except OksaError as error:
                raise OksaError(f"{sample.address}: {error}") from error
            found.append((image, inspection._replace(face=mounting.place(inspection.face))))
        return found

    def grade(self, faces: Sequence[tuple[np.ndarray, Inspection]]) -> Result:
        """Grade and cut the piece whose faces `inspect_faces` gave."""
        return self.cameras[0].inspector.grade([inspection.face for _, inspection in faces])
