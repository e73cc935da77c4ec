"""How often a night raises a drift alert."""

from collections.abc import Iterator

import polars as pl
from sklearn.model_selection import cross_val_predict

from benchmarks.error_rates.cohorts import invented_rows
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.monitor.drift import Reference
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.frames import feature_matrix

NIGHTS_TO_A_MODEL = 5


def nightly_alerts(
    study_name: str, n_training: int, n_new: int, nights: int, systolic_shift: float = 0
) -> Iterator[list[str]]:
    """Each night's alerted columns. The training cohort is drawn anew every few nights.

    As in a real night, its risks are out of fold, and the new rows' come from the final fit.
    """
    study = load_study(study_name)
    model = LEARNERS["logistic_regression"].build(study, 0, False)
    for night in range(nights):
        if night % NIGHTS_TO_A_MODEL == 0:
            training = invented_rows(study_name, n_training, seed=1_000_000 + night)
            cohort = feature_matrix(study, training), training["outcome"].to_numpy()
            out_of_fold = cross_val_predict(model, *cohort, cv=5, method="predict_proba")[:, 1]
            training = training.with_columns(risk=out_of_fold)
            model.fit(*cohort)
        new = invented_rows(study_name, n_new, night, systolic_shift)
        new = new.with_columns(
            risk=pl.Series(model.predict_proba(feature_matrix(study, new))[:, 1])
        )
        yield Reference(study, training).compare(new).filter("is_alert")["column_name"].to_list()
