"""The published clinical scores. Each is a query in `sql/clinical` over a table `patients`."""

from dataclasses import dataclass

import duckdb
import polars as pl

from cad_tasks import SHIPPED
from cad_tasks.study.definition import ClinicalScore, Study
from cad_tasks.study.expressions import expression


@dataclass(frozen=True)
class PublishedScore:
    label: str
    inputs: dict[str, type[pl.DataType]]
    # The others predict a wider outcome than any study's.
    predicts_narrowing_now: bool


_CONSORTIUM_INPUTS: dict[str, type[pl.DataType]] = {
    "is_male": pl.Boolean,
    "age_years": pl.Float64,
    "chest_pain": pl.String,
    "is_referred_for_catheter": pl.Boolean,
}

PUBLISHED_SCORES = {
    "framingham_2008": PublishedScore(
        "Framingham 2008",
        {
            "is_male": pl.Boolean,
            "age_years": pl.Float64,
            "bmi": pl.Float64,
            "systolic_bp_mmhg": pl.Float64,
            "is_bp_treated": pl.Boolean,
            "is_smoker": pl.Boolean,
            "has_diabetes": pl.Boolean,
            "has_earlier_cvd": pl.Boolean,
        },
        predicts_narrowing_now=False,
    ),
    "cad_consortium_basic": PublishedScore(
        "CAD Consortium basic", _CONSORTIUM_INPUTS, predicts_narrowing_now=True
    ),
    "cad_consortium_clinical": PublishedScore(
        "CAD Consortium clinical",
        {
            **_CONSORTIUM_INPUTS,
            "has_diabetes": pl.Boolean,
            "has_hypertension": pl.Boolean,
            "has_dyslipidaemia": pl.Boolean,
            "has_ever_smoked": pl.Boolean,
        },
        predicts_narrowing_now=True,
    ),
}


def clinical_risk(study: Study, rows: pl.DataFrame) -> pl.DataFrame:
    """Row for row: `clinical_risk`, or null and a `clinical_note` that says why."""
    if study.clinical_score is None:
        return pl.select(
            clinical_risk=pl.repeat(None, rows.height, dtype=pl.Float64),
            clinical_note=pl.repeat("the study names no clinical score", rows.height),
        )
    return apply_score(study.clinical_score, rows)


def apply_score(score: ClinicalScore, rows: pl.DataFrame) -> pl.DataFrame:
    inputs = PUBLISHED_SCORES[score.name].inputs
    # `with_columns`, since `select` would not spread constants over the rows.
    patients = rows.with_columns(
        expression(score.inputs[name]).cast(dtype).alias(name) for name, dtype in inputs.items()
    ).select(*inputs)
    query = (SHIPPED / "sql" / "clinical" / f"{score.name}.sql").read_text("utf-8")
    # One thread, because callers already run one batch a core.
    with duckdb.connect(config={"threads": 1}) as connection:
        scores: pl.DataFrame = connection.register("patients", patients).sql(query).pl()
    return scores
