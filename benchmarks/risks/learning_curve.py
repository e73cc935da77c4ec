"""What starting from SCORE2 is worth, by the number of local patients with outcomes.

The patients are those at the third examination of the Framingham teaching set who were free of
cardiovascular disease and of diabetes, and whom SCORE2 covers. It has no American region, so
each of its four is tried.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline

from benchmarks.risks.cohorts import SEED, Split, read_csv
from benchmarks.risks.tables import against, losses, markdown, run_champion
from cad_tasks.core.arrays import Floats
from cad_tasks.evaluate.gate.checks import too_little_known
from cad_tasks.models.learners.learner import preparation_step
from cad_tasks.models.logistic import fit_logistic, log_losses, log_odds_of
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import clinical_risk
from cad_tasks.study.frames import feature_matrix, input_schema
from cad_tasks.study.outcomes import Outcomes, horizon_days

SIZES = (30, 50, 100, 300, 1000, 1800)
DRAWS = 50


def table(data: Path) -> str:
    study = load_study("score2")
    regions = study.columns["risk_region"].levels
    cohorts = {region: _patients(data, study, region) for region in regions}
    started = {
        region: [_losses(_champion, study, rows, size) for size in (0, *SIZES)]
        for region, rows in cohorts.items()
    }
    unstarted, rows = study.model_copy(update={"clinical_score": None}), cohorts[regions[0]]
    alone, ridge = (
        [_losses(fit, unstarted, rows, size) for size in SIZES] for fit in (_blend, _ridge)
    )

    curves = [_means(each) for each in started.values()]
    curves += [["", *_means(alone)], ["", *_means(ridge)]]
    sizes = [f"{size:,}" for size in (0, *SIZES)]
    header = [*(f"From `{region}`" for region in regions), "The blend alone", "Ridge regression"]
    comparisons = [
        [
            f"`{region}`",
            f"{cohorts[region]['outcome'].mean() / _equation(study, cohorts[region]).mean():.2f}",
            f"{_recalibrated_on_all(study, cohorts[region]):.4f}",
            against(corrected[SIZES.index(100)], ridge[SIZES.index(1000)]),
            _at_its_worst(corrected, [equation] * len(SIZES)),
            _at_its_worst(corrected, alone),
        ]
        for region, (equation, *corrected) in started.items()
    ]
    others = ["Ridge with 1,000, against cadrisk with 100", "SCORE2", "The blend alone"]
    return "\n\n".join(
        (
            markdown(["Local patients", *header], np.transpose([sizes, *curves]).tolist()),
            markdown(["Region", "O/E", "Best level and slope", *others], comparisons),
        )
    )


def _losses(fit: Callable[[Split], Floats], study: Study, rows: pl.DataFrame, size: int) -> Floats:
    """Each patient's mean log loss, over the draws that hold them out at every size."""
    random, losses_by_draw = np.random.default_rng(SEED), np.full((DRAWS, rows.height), np.nan)
    for draw in losses_by_draw:
        order = random.permutation(rows.height)
        split = Split("", study, rows[order[:size]], rows[order[SIZES[-1] :]])
        draw[order[SIZES[-1] :]] = losses(Outcomes.of(study, split.test), fit(split))
    return np.asarray(np.nanmean(losses_by_draw, axis=0))


def _means(by_size: list[Floats]) -> list[str]:
    return [f"{each.mean():.4f}" for each in by_size]


def _at_its_worst(ours: list[Floats], theirs: list[Floats]) -> str:
    """The comparison at the size where ours fares worst."""
    worst = np.mean(np.subtract(ours, theirs), axis=1).argmax()
    return f"At {SIZES[worst]:,}, {against(ours[worst], theirs[worst])}"


def _recalibrated_on_all(study: Study, rows: pl.DataFrame) -> float:
    """The log loss that no estimate of the equation's level and slope could beat."""
    terms = np.column_stack([np.ones(rows.height), log_odds_of(_equation(study, rows))])
    events = rows["outcome"].to_numpy()
    return float(log_losses(terms @ fit_logistic(terms, events).coefficients, events).mean())


def _champion(split: Split) -> Floats:
    """As on a night: the equation stands until the gate lets the outcomes correct it."""
    study, training = split.study, split.train
    if training.is_empty() or too_little_known(study, Outcomes.of(study, training)):
        return _equation(study, split.test)
    return _blend(split)


def _equation(study: Study, rows: pl.DataFrame) -> Floats:
    return clinical_risk(study, rows)["clinical_risk"].to_numpy()


def _blend(split: Split) -> Floats:
    return run_champion(split).risks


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


def _patients(data: Path, study: Study, region: str) -> pl.DataFrame:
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
        risk_region=pl.lit(region),
        outcome=(pl.col("cvd") == 1) & (days <= horizon_days(study)),
    )
    absent = dict.fromkeys(study.columns.keys() - set(rows.columns))
    rows = rows.with_columns(**absent).cast(dict(input_schema(study)))
    return rows.filter(clinical_risk(study, rows)["clinical_risk"].is_not_null())
