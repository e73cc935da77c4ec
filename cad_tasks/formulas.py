"""What a spreadsheet would run if it opened a CSV file. An apostrophe before it keeps it text."""

# Whatever starts like a formula, but for a plain negative number.
FORMULA = r"^(?:[=+@\t\r]|-[0-9.]*[^0-9.])"
