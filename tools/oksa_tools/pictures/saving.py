from pathlib import Path

from PIL import Image

from oksa_fastpath.errors import OksaError


def save_picture(picture: Image.Image, path: Path) -> None:
    """Save a lightly compressed PNG. Harder compression would take several times as long as inspecting the piece."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, "PNG", compress_level=1)
    except OSError as error:
        raise OksaError(f"{path}: cannot write the picture: {error.strerror}") from error
