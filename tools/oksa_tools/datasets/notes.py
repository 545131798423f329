"""Collects what loading leaves out or presumes, as a few sentences for the user."""

import re


def counted(text: str, count: int) -> str:
    """Fill a count into text: `# image[|s] [has|have]` gives `1 image has` and `2 images have`."""
    return re.sub(r"\[(\w*)\|(\w*)\]", r"\1" if count == 1 else r"\2", text.replace("#", str(count), 1))


class Notes:
    """Remarks in the order that they were first made. Cases of one kind are counted, and the first is named."""

    def __init__(self) -> None:
        self._cases: dict[str, list[object]] = {}

    def say(self, text: str) -> None:
        """Make a remark once."""
        self._cases.setdefault(text, [])

    def count(self, text: str, *cases: object) -> None:
        """Add cases of the kind that `text` describes, which is written as for `counted`."""
        if cases:
            self._cases.setdefault(text, []).extend(cases)

    def sentences(self) -> list[str]:
        """Return the remarks."""
        return [
            f"{counted(text, len(cases))}{':' if len(cases) == 1 else ', such as'} {cases[0]}" if cases else text
            for text, cases in self._cases.items()
        ]
