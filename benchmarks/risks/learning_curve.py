"""What starting from SCORE2 is worth, by the number of local patients with outcomes.

The patients are those at the third examination of the Framingham teaching set who were free of
cardiovascular disease and of diabetes, and whom SCORE2 covers. It has no American region, so
that of low risk is used, which is well off their level.
"""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline

from benchmarks.risks.cohorts import SEED, Split, read_csv
from benchmarks.risks.tables import losses, markdown, run_champion
from cad_tasks.core.arrays import Floats
from cad_tasks.models.learners.learner import preparation_step
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import clinical_risk
from cad_tasks.study.frames import feature_matrix, input_schema
from cad_tasks.study.outcomes import Outcomes, horizon_days

SIZES = (30, 50, 100, 300, 1000, 1800)
REPEATS = 50


def table(data: Path) -> str:
    study = load_study("score2")
    rows = _patients(data, study)
    random = np.random.default_rng(SEED)
    # Every size is judged on the same patients: those whom the largest leaves.
    orders = [rows[random.permutation(rows.height)] for _ in range(REPEATS)]
    lines = []
    for size in SIZES:
        splits = (Split("", study, order[:size], order[SIZES[-1] :]) for order in orders)
        means = np.mean(list(map(_log_losses, splits)), axis=0)
        lines.append([f"{size:,}", *(f"{mean:.4f}" for mean in means)])
    header = ["Local patients", "SCORE2", "cadrisk", "The blend alone", "Ridge regression"]
    return markdown(header, lines)


def _log_losses(split: Split) -> list[float]:
    alone = split.study.model_copy(update={"clinical_score": None})
    risks = (
        clinical_risk(split.study, split.test)["clinical_risk"].to_numpy(),
        run_champion(split).risks,
        run_champion(Split("", alone, split.train, split.test)).risks,
        _ridge(split),
    )
    return [losses(Outcomes.of(split.study, split.test), each).mean() for each in risks]


def _ridge(split: Split) -> Floats:
    events = split.train["outcome"].to_numpy()
    if events.sum() < 3:
        return np.full(split.test.height, (events.sum() + 0.5) / (len(events) + 1))
    ridge = LogisticRegressionCV(
        Cs=np.logspace(-3, 1, 5),
        cv=3,
        scoring="neg_log_loss",
        l1_ratios=(0,),
        use_legacy_attributes=False,
    )
    pipeline = make_pipeline(preparation_step(split.study), ridge)
    pipeline.fit(feature_matrix(split.study, split.train), events)
    return np.asarray(pipeline.predict_proba(feature_matrix(split.study, split.test))[:, 1])


def _patients(data: Path, study: Study) -> pl.DataFrame:
    days = pl.col("timecvd") - pl.col("time")
    visits = read_csv(data / "frmgham2.csv").filter(
        days > 0, period=3, prevchd=0, prevstrk=0, diabetes=0
    )
    rows = visits.select(
        sex=pl.when(sex=1).then(pl.lit("male")).otherwise(pl.lit("female")),
        age_years="age",
        total_cholesterol_mg_dl="totchol",
        hdl_mg_dl="hdlc",
        systolic_bp_mmhg="sysbp",
        current_smoker="cursmoke",
        diabetes="diabetes",
        bp_medication="bpmeds",
        bmi="bmi",
        risk_region=pl.lit("low"),
        outcome=(pl.col("cvd") == 1) & (days <= horizon_days(study)),
    )
    absent = dict.fromkeys(study.columns.keys() - set(rows.columns))
    rows = rows.with_columns(**absent).cast(dict(input_schema(study)))
    return rows.filter(clinical_risk(study, rows)["clinical_risk"].is_not_null())
