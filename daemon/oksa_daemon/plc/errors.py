"""The error codes that the PLC reads. Their numbers never change."""

from enum import IntEnum


class ErrorCode(IntEnum):
    """The values of the register `error_code`. REMEDIES explains each."""

    NONE = 0
    CAMERA_DOWN = 1
    WORKER_DOWN = 2
    LATE = 3
    LOST_FRAME = 4
    RING_FULL = 5
    MISSED_TRIGGER = 6
    OVERRUN = 7
    PLC_HEARTBEAT = 8
    RECIPE_REFUSED = 9
    EJECTOR = 10
    BAD_IMAGE = 11
    TOO_LONG = 12
    FACE_MISSING = 13
    INTERNAL_ERROR = 14
    PLC_RESTARTED = 15


REMEDIES = {
    ErrorCode.CAMERA_DOWN: "A camera is absent or silent. Check its power and cable; it reconnects by itself.",
    ErrorCode.WORKER_DOWN: "A worker died or hung, and restarts by itself. If it recurs, read the journal.",
    ErrorCode.LATE: "A result missed its deadline. Raise `plc.deadline_ms`, add workers or slow the line.",
    ErrorCode.LOST_FRAME: "A camera lost rows. Check its cable, packet size and the network's load.",
    ErrorCode.RING_FULL: "Pixels came faster than the workers took them. Add workers or raise `ring.slots`.",
    ErrorCode.MISSED_TRIGGER: "A trigger came late, or while `ready` was off. Check the PLC's link and the gaps.",
    ErrorCode.OVERRUN: "Results were dropped unread. Acknowledge each one, or set `plc.acknowledge = false`.",
    ErrorCode.PLC_HEARTBEAT: "The PLC's heartbeat stopped. Check that it runs, and its cable.",
    ErrorCode.RECIPE_REFUSED: "The selected recipe is not in `other_recipes`, or cannot run here. Read the journal.",
    ErrorCode.EJECTOR: "The I/O module did not answer, or a pulse was missed. Check its cable, and read the journal.",
    ErrorCode.BAD_IMAGE: "An image was spoiled or did not fit the recipe. Check the lamp, lens and pixel format.",
    ErrorCode.TOO_LONG: "A piece, or a defect across a cut, did not end. Check the gate, `pieces.belt` and the limits.",
    ErrorCode.FACE_MISSING: "Not every camera saw the piece. Check the cameras, or raise `pieces.join_ms`.",
    ErrorCode.INTERNAL_ERROR: "Inspection or grading failed on a piece. Keep its image and the journal, and report it.",
    ErrorCode.PLC_RESTARTED: "The PLC seems to have restarted, so its unread results were voided. Check that it runs.",
}
