"""Seeded pictures of sawn boards on a belt, with their ground truth."""

from oksa_daemon.boards.board import CLASSES, PIXEL_SIZE, GeneratedBoard, TrueDefect, generate_board

__all__ = ["CLASSES", "PIXEL_SIZE", "GeneratedBoard", "TrueDefect", "generate_board"]
