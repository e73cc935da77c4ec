"""The groups in which performance is compared: a study's own, or else by sex and by age."""

from cad_tasks.study.definition import Column, Study

# A SQL condition for each group.
Grouping = dict[str, str]

_AGES = {"Under 50": "{0} < 50", "50 to 59": "{0} >= 50 AND {0} < 60", "60 and over": "{0} >= 60"}
_SEXES = {"female": "Women", "male": "Men"}


def subgroups_of(study: Study) -> dict[str, Grouping]:
    """The default is not written into a draft, so that it follows a level that is renamed."""
    if study.subgroups:
        return study.subgroups
    found: dict[str, Grouping] = {}
    for name, column in study.columns.items():
        if by_sex := _by_sex(name, column):
            found.setdefault("Sex", by_sex)
        elif (column.type, column.label.lower(), column.unit) == ("number", "age", "years"):
            found.setdefault("Age", {group: sql.format(name) for group, sql in _AGES.items()})
    return found


def _by_sex(name: str, column: Column) -> Grouping:
    """Where the codes do not say which sex is which, the groups are named by their codes."""
    label = column.label.lower()
    if column.type == "flag" and (sex := label.removeprefix("is ")) in _SEXES:
        return {group: name if each == sex else f"NOT {name}" for each, group in _SEXES.items()}
    if label not in ("sex", "gender"):
        return {}
    if column.type == "flag":
        return {"Sex 0": f"NOT {name}", "Sex 1": name}
    return {
        _SEXES.get(level.lower(), f"Sex {level}"): "{} = '{}'".format(
            name, level.replace("'", "''")
        )
        for level in column.levels
    }
