"""What the detection map says of a block."""

from enum import IntEnum


class Zone(IntEnum):
    """The classes of the detection map."""

    SOUND = 0
    DOUBTFUL = 1  # joins a suspect neighbour's defect, but starts none
    SUSPECT = 2
