"""Keeps users' text from being obeyed by a spreadsheet or a terminal, or taken for other text."""

import re
from collections.abc import Mapping

# What a spreadsheet would run from a CSV file: whatever starts like a formula, but for a plain
# negative number. An apostrophe before it keeps it text.
FORMULA = r"^(?:[=+@\t\r]|-[0-9.]*[^0-9.])"


def printable(text: str) -> str:
    """A file's name or cell may hold codes that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def replace_names(text: str, names: Mapping[str, str]) -> str:
    """Whole names only. To spare `ward 1.csv` while `1.csv` goes, map it to itself."""
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w-])(?:{longest_first})(?!\w)", lambda name: names[name[0]], text)
