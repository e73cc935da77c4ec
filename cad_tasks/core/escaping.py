"""Keeps users' text from being obeyed by a spreadsheet or a terminal."""

# What a spreadsheet would run from a CSV file: whatever starts like a formula, but for a plain
# negative number. An apostrophe before it keeps it text.
FORMULA = r"^(?:[=+@\t\r]|-[0-9.]*[^0-9.])"


def printable(text: str) -> str:
    """A file's name or cell may hold codes that a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
