"""The table that the demo prints while it sorts."""

from rich.console import Console
from rich.text import Text

from oksa_daemon.plc.result_block import class_numbers
from oksa_fastpath import Recipe
from oksa_fastpath.result import NOT_INSPECTED
from oksa_tools.simulators.plc import PlcResult


class PieceTable:
    """Prints a row for each result as it arrives, made only of what the PLC read from its registers."""

    def __init__(self, console: Console, recipe: Recipe) -> None:
        self._console = console
        self._grades = [NOT_INSPECTED, *recipe.grading.grade_names]
        self._classes = {number: name for name, number in class_numbers(recipe.boundaries.class_names).items()}
        self._started = False

    def add(self, result: PlcResult) -> None:
        """Print a result's row, after the heading if it is the first."""
        if not self._started:
            self._console.print(f"{'piece':>7}  {'grade':<7} {'route':<7} defects  the largest", style="dim")
            self._started = True
        route = ("accept ", "green") if result.accept else ("reject ", "red")
        start = f"{result.piece_id:>7}  {self._grades[result.grade_number]:<7} "
        self._console.print(Text.assemble(start, route, f" {result['defect_count']:>7}  {self._largest(result)}"))

    def _largest(self, result: PlcResult) -> str:
        if not result.defects:
            return ""
        defect = result.defects[0]
        return "{name}, {width_mm} x {length_mm} mm, {start_mm} mm from the leading end".format(
            name=self._classes[defect["class"]], **defect
        )
