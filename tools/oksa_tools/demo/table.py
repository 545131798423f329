"""The table that the demo prints while it sorts."""

from rich.console import Console
from rich.text import Text

from oksa_fastpath import Recipe
from oksa_fastpath.result import NOT_INSPECTED
from oksa_tools.simulators.plc import PlcResult


class PieceTable:
    """Prints a row for each result as it arrives, made only of what the PLC read from its registers."""

    def __init__(self, console: Console, recipe: Recipe) -> None:
        self._console = console
        self._grades = [NOT_INSPECTED, *recipe.grading.grade_names]
        self._started = False

    def add(self, result: PlcResult) -> None:
        """Print a result's row, after the heading if it is the first."""
        if not self._started:
            heading = f"{'piece':>6}  {'size, mm':<14}  {'uncut':<6}  defects  value  parts: grade and place in mm"
            self._console.print(heading, style="dim")
            self._started = True
        cuts = result.cuts
        size = " x ".join(f"{cuts[name] / 1000:.0f}" for name in ("length_um", "width_um", "thickness_um"))
        grade = f"{self._grades[result.grade_number]:<6}", "green" if result.accept else "red"
        parts = ", ".join(
            f"{self._grades[part['grade']]} {part['start_mm']}-{part['start_mm'] + part['length_mm']}"
            for part in cuts.parts
        )
        figures = f"  {result['defect_count']:>7}  {cuts['cuts_value'] / 1000:>5.2f}  {parts or 'none'}"
        self._console.print(Text.assemble(f"{result.piece_id:>6}  {size:<14}  ", grade, figures))
