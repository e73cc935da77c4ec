"""Makes every view: the private ones, and the public ones with their comments."""

import hashlib
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field

from cad_tasks.study.definition import Column
from cad_tasks.warehouse.database import SQL, Database, literal, sql_file
from cad_tasks.warehouse.definitions import Definition, all_definitions

# In the order of making, as a view may read an earlier one.
VIEWS = (
    *("runs", "verdicts", "audit", "files", "quarantine", "scores", "latest_scores", "models"),
    *("leaderboard", "drift", "observed_performance", "expectation_results", "replications"),
    *("findings", "exclusions", "outcomes", "predictions", "cohort_flow", "validations"),
)
# The columns of a study's views that give way to an input of the same name.
_YIELDING = ("caution", "follow_up_days", "died")


@dataclass(frozen=True)
class _View:
    name: str
    # Its first line is a comment that says what one row means.
    query: str
    column_comments: Mapping[str, str] = field(default_factory=dict)


def refresh_views(db: Database, with_public: bool = True) -> None:
    """Remake the views if their text, or any study's definition, has changed."""
    glossary = (SQL / "views" / "comments.toml").read_text("utf-8")
    views = [_View(name, sql_file(f"views/{name}")) for name in VIEWS]
    for versions in all_definitions(db).values():
        views += _study_views(versions)
    private, views = sql_file("store_views"), views if with_public else []
    digest = hashlib.sha256(repr((private, views, glossary)).encode()).hexdigest()
    if digest != db.value("SELECT views_digest FROM store.format"):
        db.run(private)
        for view in views:
            _make(db, view, tomllib.loads(glossary))
        db.run("UPDATE store.format SET views_digest = $digest", digest=digest)


def _study_views(versions: list[Definition]) -> list[_View]:
    """Each row shows its inputs as typed under the version that scored it or trained on it."""
    study = versions[-1].study
    # An input of today's keeps such a name, and one that has since been renamed gives it up.
    ours = [name for name in _YIELDING if name not in study.columns]
    selects = []
    comments: dict[str, str] = {}
    for version in versions:
        names = {name: f"{name}_input" if name in ours else name for name in version.study.columns}
        comments |= {names[name]: _describe(each) for name, each in version.study.columns.items()}
        columns = ", ".join(f'"{name}" AS "{shown}"' for name, shown in names.items())
        selects.append(
            f"SELECT {version.definition_id} AS definition_id, file_id, row_number, {columns} "
            f"FROM {version.inputs_table}"
        )
    ending = [name for name in ("outcome", "follow_up_days", "died") if name not in study.columns]
    own = {
        "scores": "scores.*" if "caution" in ours else "scores.* EXCLUDE (caution)",
        "training": ", ".join(f"training_rows.{name}" for name in ending),
    }
    parts = {"inputs": " UNION ALL BY NAME ".join(selects[::-1]), "study": literal(study.name)}
    return [
        _View(
            f"{study.name}_{kind}",
            sql_file(f"views/study_{kind}").format(own=own[kind], **parts),
            comments,
        )
        for kind in own
    ]


def _describe(column: Column) -> str:
    detail = column.unit or ", ".join(column.levels)
    return f"Input: {column.label}" + (f" ({detail})." if detail else ".")


def _make(db: Database, view: _View, glossary: Mapping[str, Mapping[str, str]]) -> None:
    name = f'main."{view.name}"'
    meaning = view.query.partition("\n")[0].removeprefix("-- ")
    db.run(f"CREATE OR REPLACE VIEW {name} AS\n{view.query}")
    comments = {**glossary["any"], **glossary.get(view.name, {}), **view.column_comments}
    statements = [f"COMMENT ON VIEW {name} IS {literal(meaning)}"] + [
        f'COMMENT ON COLUMN {name}."{column}" IS {literal(_comment(column, comments))}'
        for column in db.column(f"DESCRIBE {name}")
    ]
    db.run(";".join(statements))


def _comment(column: str, comments: Mapping[str, str]) -> str:
    metric, _, end = column.rpartition("_")
    if column not in comments and end in ("low", "high"):
        return f"The {end} end of the 95% interval of {metric}."
    return comments[column]
