"""Small invented files, and the short way from a file to its typed rows."""

from dataclasses import dataclass

import polars as pl
import xlsxwriter

from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.study.definition import Study

COLUMNS = {
    "age_years": {"label": "age", "unit": "years", "range": [18, 110], "aliases": ["age"]}
    | {"may_be_blank": False},
    "sex": {"label": "sex", "type": "category", "aliases": ["male"]}
    | {"codes": {"female": ["f", 0], "male": ["m", 1]}},
    "smoker": {"label": "smoking", "type": "flag"},
    "cholesterol_mg_dl": {"label": "cholesterol", "unit": "mg/dL", "range": [50, 1000]}
    | {"aliases": ["chol"], "missing": [0]},
}
HEADER = "patient_id,age,sex,smoker,chol,outcome"
LINES = ["A1,61,M,yes,240.5,1", "A2,47,F,no,,0", "A3,55,F,yes,199,0"]


def small_study(*, more_columns=None, **keys):
    declared = {"name": "clinic", "title": "A clinic", "outcome": {"label": "a narrowed artery"}}
    return Study.model_validate(declared | {"columns": COLUMNS | (more_columns or {})} | keys)


@dataclass
class Loaded:
    cells: pl.DataFrame
    rows: pl.DataFrame
    problems: pl.DataFrame
    exclusions: pl.DataFrame
    notes: list
    extra_columns: list

    def __getitem__(self, column):
        return self.rows[column].to_list()

    @property
    def patients(self):
        """What must not depend on how the file was saved."""
        return self.rows.drop("row_number").rows()

    @property
    def broken(self):
        return self.problems.select("row_number", "column_name", "value").rows()


def load(path, study=None, role="training"):
    study = study or small_study()
    validation = Validation(study, role, read_table(path, study, role), path.name)
    batches = list(validation)
    loaded = Loaded(
        *(
            pl.concat(getattr(b, part) for b in batches)
            for part in ("cells", "rows", "problems", "exclusions")
        ),
        validation.notes,
        validation.extra_columns,
    )
    each_once = [
        *loaded["row_number"],
        *loaded.problems["row_number"].unique(),
        *loaded.exclusions["row_number"],
    ]
    assert sorted(each_once) == loaded.cells["row_number"].to_list()
    return loaded


def load_lines(folder, lines, study=None, role="training"):
    path = folder / "cohort.csv"
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return load(path, study, role)


def load_column(folder, header, cells, study=None, role="training"):
    """Good patients, with these cells under `header` in place of, or beside, the usual column."""
    usual = {"age": "60", "sex": "M", "smoker": "no", "chol": "200", "outcome": "0"}
    replaced = {"male": "sex", "cholesterol": "chol"}.get(stem := header.split()[0].lower(), stem)
    others = {name: cell for name, cell in usual.items() if name != replaced}
    lines = [";".join([*others, header]), *(";".join([*others.values(), c]) for c in cells)]
    return load_lines(folder, lines, study, role)


def write_workbook(path, *sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as workbook:
        for rows in sheets:
            sheet = workbook.add_worksheet()
            for position, row in enumerate(rows):
                sheet.write_row(position, 0, row)
    return path
