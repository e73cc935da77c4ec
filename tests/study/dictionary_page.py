"""Prints `docs/data-dictionary.md`, which a test holds to the built-in studies."""

from cad_tasks.study.catalogue import definition_paths, load_study
from cad_tasks.study.dictionary import data_dictionary


def dictionary_page() -> str:
    """The built-in studies' dictionaries, as `docs/data-dictionary.md`."""
    lines = [
        "# Data dictionary",
        "",
        "The columns of the built-in studies. `cadrisk study show STUDY` prints the same for any",
        "study. [Files](files.md) gives the usual spellings of yes, no and missing.",
        "This page is generated from `expectations/` by `python -m tests.study.dictionary_page`.",
    ]
    for study in map(load_study, definition_paths()):
        entries = data_dictionary(study)
        table = [entries.columns, ["---"] * entries.width, *entries.rows()]
        lines += ["", f"## `{study.name}`", "", f"{study.title}.", ""]
        lines += [f"| {' | '.join(row)} |" for row in table]
        for rule in study.rules:
            lines += ["", f"A row is also quarantined when {rule.message}."]
        for rule in study.eligibility:
            lines += ["", f"A row is excluded when {rule.message}."]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(dictionary_page(), end="")
