"""The scoring job as a competent analyst would write it: usual_script.py CSV MODEL DATABASE."""

import sys

import duckdb
import great_expectations as gx
import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, Pool

from cad_tasks.study.catalogue import load_study

STUDY = load_study("framingham")
COLUMNS = list(STUDY.columns)


def expectations() -> gx.ExpectationSuite:
    """The same as cadrisk's."""
    suite = gx.ExpectationSuite(name="framingham")
    for name, column in STUDY.columns.items():
        if column.range:
            low, high = column.range
            check = gx.expectations.ExpectColumnValuesToBeBetween(
                column=name, min_value=low, max_value=high
            )
        else:
            allowed = list(column.levels) or [True, False]
            check = gx.expectations.ExpectColumnValuesToBeInSet(column=name, value_set=allowed)
        suite.add_expectation(check)
        if not column.may_be_blank:
            suite.add_expectation(gx.expectations.ExpectColumnValuesToNotBeNull(column=name))
    suite.add_expectation(
        gx.expectations.ExpectColumnPairValuesAToBeGreaterThanB(
            column_A="systolic_bp_mmhg",
            column_B="diastolic_bp_mmhg",
            or_equal=True,
            ignore_row_if="either_value_is_missing",
        )
    )
    return suite


def valid_rows(patients: pd.DataFrame) -> pd.DataFrame:
    source = gx.get_context(mode="ephemeral").data_sources.add_pandas("csv")
    whole = source.add_dataframe_asset("patients").add_batch_definition_whole_dataframe("all")
    batch = whole.get_batch({"dataframe": patients})
    results = batch.validate(expectations(), result_format="COMPLETE").results
    bad = {row for each in results for row in each.result.get("unexpected_index_list", [])}
    return patients.drop(index=list(bad))


def main(csv: str, model_file: str, database: str) -> None:
    patients = valid_rows(pd.read_csv(csv, dtype={"patient_id": str}))
    pool = Pool(patients[COLUMNS].assign(sex=patients["sex"] == "male").astype("float32"))
    model = CatBoostClassifier().load_model(model_file)
    patients["risk"] = model.predict_proba(pool)[:, 1]
    effects = model.get_feature_importance(pool, type="ShapValues")[:, :-1]
    for rank, top in enumerate(np.argsort(-np.abs(effects), axis=1)[:, :3].T, start=1):
        patients[f"reason_{rank}"] = pd.Categorical.from_codes(top, COLUMNS)
    with duckdb.connect(database) as db:
        db.from_df(patients).create("scores")


if __name__ == "__main__":
    main(*sys.argv[1:])
