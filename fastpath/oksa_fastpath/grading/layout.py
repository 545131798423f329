"""The tables that the kernels read. Lengths are in mm, and areas in mm2."""

import numpy as np

from oksa_fastpath.grading.amounts import BASES

# How a check makes one value of its defects. Each way forms groups of them, and takes the group of the greatest sum.
LARGEST, TOTAL, WINDOW, CLUSTER = range(4)
OF_PIECE = 4  # The value is the piece's own size.
# What it sums. A piece's own size is its LENGTH, WIDTH or THICKNESS.
COUNT, SIZE, WIDTH, LENGTH, AREA, THICKNESS = range(6)
NO_ZONE, ALONG, ACROSS = range(3)  # the direction in which a zone's depth is measured
ARRIS, THROUGH = 1, 2  # bits, for the ways in which a knot is joined
NONE = -1  # stands for no index

_AMOUNT = "f8", (1 + len(BASES),)  # the offset, and a factor for each of BASES

# A check is a limit on one face, or on several faces that add up.
CHECK = np.dtype(
    [
        ("grade", "i8"),  # an index
        ("best_face", "i8"),  # The check counts only if this face is taken as the best one; NONE if it always does.
        ("pooling", "i8"),
        ("quantity", "i8"),
        ("zone", "i8"),
        ("joined", "i8"),  # a bit that a defect must have, or 0
        ("within", "f8"),
        ("max", *_AMOUNT),
        ("over", *_AMOUNT),
        ("window", *_AMOUNT),
        ("depth", *_AMOUNT),
        ("between", "?"),  # The zone lies between the ends or the edges.
        ("sized", "?"),  # Only defects larger than `over` count.
        ("once", "?"),  # A knot on several of the faces counts once.
        ("least", "?"),  # `max` is the least that is allowed. The value and the limit are then both negated.
    ],
    align=True,
)
DEFECT = np.dtype(
    [
        *((name, "f8") for name in ("x", "y", "width", "length", "area", "size")),
        ("index", "i8"),  # among the result's defects
        ("face", "i8"),
        ("class_number", "i8"),
        ("knot", "i8"),  # the index of the joined knot that it belongs to, or NONE
        ("joined", "i8"),
    ]
)
FACE = np.dtype([("width", "f8"), ("nominal_width", "f8"), ("length", "f8"), ("wide", "?")], align=True)
# Where `piece`, a float64 array, holds each size. One that is not known is NaN.
LONGEST, SHORTEST, PIECE_WIDTH, PIECE_THICKNESS, NOMINAL_THICKNESS = range(5)
# A defect that a check has picked. The kernels use the array's other fields as scratch space.
PICKED = np.dtype(
    [
        *((name, "f8") for name in ("start", "end", "weight")),  # along the piece; and what it adds to a sum
        ("depth", "f8"),  # of the ends, on its face
        ("extent", "f8"),  # the length of the face, or of the part
        ("furthest", "f8"),  # the greatest end among this and the earlier ones
        ("row", "i8"),  # in the table of defects
        ("member", "i8"),  # scratch: the entries of the current group
        ("of_knot", "i8"),  # scratch: for each joined knot, the entry that stands for it
    ]
)
