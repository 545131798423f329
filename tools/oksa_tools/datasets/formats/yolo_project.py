"""What lies around YOLO's labels: the names of the classes, and Ultralytics' YAML file that tells the splits."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import is_image
from oksa_tools.datasets.label_files import FilesAbove, read_bytes, read_lines, read_text

YAML_ENDINGS = (".yaml", ".yml")
_NAME_LISTS = ("classes.txt", ".names", "_darknet.labels")


@dataclass(frozen=True)
class YoloProject:
    """A file that names the classes. A YAML file also says where the images of each split are."""

    source: Path
    names: dict[int, str]
    splits: dict[str, list[str]] = field(default_factory=dict)  # as written: folders, or text files that list images
    root: str = ""  # `path`, as written
    has_keypoints: bool = False

    @property
    def is_export(self) -> bool:
        """Whether the file is as CVAT or Label Studio writes it."""
        listed = any(written.endswith(".txt") for split in self.splits.values() for written in split)
        return listed or self.source.name == "obj.names" or self.source.with_name("notes.json").is_file()

    def find(self, written: str) -> Path | None:
        """Return what a split's path leads to. A data set that has moved lies around its YAML file."""
        here, parts = self.source.parent, written.replace("\\", "/").split("/")
        paths = [here / self.root / "/".join(parts), here.parent / self.root / "/".join(parts)][: 1 + bool(self.root)]
        if parts[0] == "..":  # Roboflow writes ../train/images for the folder beside the file.
            paths.insert(0, here.joinpath(*parts[1:]))
        paths.append(here / "/".join(parts))
        if not parts[0] or ":" in parts[0]:  # another machine's path
            paths += [here.joinpath(*parts[start:]) for start in range(1, len(parts))]
        return next((Path(os.path.normpath(path)) for path in paths if os.path.exists(path)), None)  # noqa: PTH110

    def images_of(self, split: str) -> tuple[list[Path], set[Path]]:
        """Return the folders that are wholly in a split, and the single images that its text files list."""
        folders, images = [], set()
        for written in self.splits[split]:
            if (path := self.find(written)) is None:
                raise OksaError(f"{self.source}: {split} is '{written}', which is not there; correct the path")
            if path.is_dir():
                folders.append(path)
                continue
            for place, line in read_lines(path):
                # CVAT starts each line with the folder `data`, which its export lacks.
                found = (self.find(each) for each in (str(path.parent / line), line, line.removeprefix("data/")))
                if (image := next(filter(None, found), None)) is None or not is_image(image):
                    raise OksaError(f"{path}: {place}: there is no image '{line[:200]}'; correct or remove it")
                images.add(image)
        return folders, images

    def leads_to(self, labels: Path) -> bool:
        """Tell whether a split holds the images of this folder of labels."""
        twin = Path(re.sub(r"(.*/)labels(/|$)", r"\1images\2", labels.as_posix(), flags=re.IGNORECASE))
        paths = filter(None, (self.find(written) for split in self.splits.values() for written in split))
        folders = [path if path.is_dir() else path.parent for path in paths]
        return any(each.is_relative_to(folder) for folder in folders for each in (labels, twin))


def read_project(source: Path) -> YoloProject:
    """Read a YAML file or a list of names. One that names no class has no `names`."""
    if source.suffix.lower() not in YAML_ENDINGS:
        return YoloProject(source, dict(enumerate(filter(None, map(str.strip, read_text(source).splitlines())))))
    if not re.search(rb"\b(names|train|val)\W*:", read_bytes(source).replace(b"\0", b"")):
        return YoloProject(source, {})
    try:
        document = yaml.load(read_text(source), yaml.BaseLoader)  # Every value stays text, `no` and `007` too.
        document = document if isinstance(document, dict) else {}
        names = document.get("names")
        listed = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [])
        classes = dict(sorted((int(index), str.strip(name)) for index, name in listed))
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        raise OksaError(f"{source}: cannot read the class names: {' '.join(str(error).split())}") from error
    splits = {}
    for key, value in document.items():
        if split := {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}.get(
            key.lower()
        ):
            paths = value if isinstance(value, list) else [value]
            if paths := [path for path in paths if isinstance(path, str) and path not in ("", "null", "~")]:
                splits[split] = paths
    root = document.get("path")
    return YoloProject(source, classes, splits, root if isinstance(root, str) else "", "kpt_shape" in document)


class ProjectFinder:
    """Finds the file that names the classes of a folder of labels."""

    def __init__(self) -> None:
        self._files = FilesAbove(*YAML_ENDINGS, *_NAME_LISTS)
        self.projects: dict[Path, YoloProject] = {}  # every file that was read

    def __call__(self, labels: Path) -> YoloProject | None:
        """Return the nearest list, or YAML file whose paths lead here; or else one whose paths lead nowhere."""
        astray: list[YoloProject] = []
        for sources in self._files(labels):
            projects = [project for source in sources if (project := self._read(source)).names]
            leading = [project for project in projects if project.leads_to(labels)]
            if chosen := leading or [project for project in projects if not project.splits]:
                return _agreed(chosen, labels)
            astray = astray or [each for each in projects if not any(each.find(own[0]) for own in each.splits.values())]
        return _agreed(astray, labels) if astray else None

    def _read(self, source: Path) -> YoloProject:
        if source not in self.projects:
            self.projects[source] = read_project(source) if source.is_file() else YoloProject(source, {})
        return self.projects[source]


def _agreed(projects: list[YoloProject], labels: Path) -> YoloProject:
    for other in projects:
        if other.names != projects[0].names:
            raise OksaError(
                f"{projects[0].source} and {other.source} name different classes, and either could be for {labels}; "
                "remove the wrong one, or give the right YAML file instead of the folder"
            )
    return projects[0]
