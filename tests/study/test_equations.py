import numpy as np
import polars as pl
import pytest
from scipy.special import logit

from benchmarks.error_rates.cohorts import invented_rows
from cad_tasks.core.errors import CadriskError
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.equations import (
    clinical_risk,
    predicts_same_outcome,
    score_remarks,
    starting_log_odds,
    why_not_covered,
)
from cad_tasks.study.frames import feature_matrix

OWN_SCORE = """
extends = "framingham"
columns.qrisk3 = { label = "QRISK3", unit = "%", range = [0, 100] }
clinical_score = { column = "qrisk3", start = true }
"""


def own_study(folder, text):
    (folder / "own.toml").write_text(text, "utf-8")
    return load_study("own", folder)


@pytest.mark.parametrize("name", ["framingham", "alizadeh", "uci", "heart"])
def test_each_study_gives_every_row_a_risk_or_a_reason(name):
    study, rows = load_study(name), invented_rows(name, 300, 0)
    found = clinical_risk(study, rows)
    assert (found["clinical_risk"].is_null() != found["clinical_note"].is_null()).all()
    assert found["clinical_risk"].count() > 150
    assert clinical_risk(study, rows.clear()).schema == found.schema
    assert why_not_covered(study, rows).is_null().all()


def test_rows_keep_their_order_across_duckdbs_chunks():
    study, rows = load_study("framingham"), invented_rows("framingham", 150_000, 0)
    assert clinical_risk(study, rows.reverse()).equals(clinical_risk(study, rows).reverse())


def test_a_study_without_a_score_says_so():
    study = load_study("uci").model_copy(update={"clinical_score": None})
    found = clinical_risk(study, invented_rows("uci", 2, 0))
    assert found.rows() == [(None, "the study names no clinical score")] * 2


@pytest.mark.parametrize("name", ["alizadeh", "uci", "heart"])
def test_the_older_diagnostic_studies_own_to_their_term_for_referrals(name):
    assert "catheter" in score_remarks(load_study(name))[0]


def test_the_starting_risk_of_a_matrix_is_that_of_its_rows(tmp_path):
    study = own_study(
        tmp_path,
        'extends = "uci"\nclinical_score = { start = true, reference = { age_years = 50 } }',
    )
    rows = invented_rows("uci", 200, 0)
    expected = logit(clinical_risk(study, rows)["clinical_risk"].to_numpy())
    np.testing.assert_allclose(starting_log_odds(study, feature_matrix(study, rows)), expected)


def test_a_column_may_be_the_score(tmp_path):
    study = own_study(tmp_path, OWN_SCORE)
    rows = invented_rows("framingham", 3, 0).with_columns(qrisk3=pl.Series([12.5, None, 0]))
    told = "QRISK3 is missing"
    assert clinical_risk(study, rows).rows() == [(0.125, None), (None, told), (0, None)]
    assert why_not_covered(study, rows).to_list() == [None, told, None]
    found = starting_log_odds(study, feature_matrix(study, rows))
    np.testing.assert_allclose(found, logit([0.125, np.nan, 0.0005]))
    assert predicts_same_outcome(study)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (OWN_SCORE.replace('"%"', '"points"'), 'qrisk3.unit`: must be "%" or "fraction"'),
        (OWN_SCORE.replace('"%"', '"fraction"'), r"qrisk3.range`: must lie within \[0, 1\]"),
        (OWN_SCORE.replace('column = "qrisk3"', 'column = "qrisk"'), "did you mean `qrisk3`"),
        (OWN_SCORE.replace("100]", "100], predictor = false"), "qrisk3.predictor`: must be true"),
        ('extends = "prevent"\noutcome.horizon_years = 5', "a horizon of 10 years"),
        ('extends = "prevent"\nclinical_score.name = "prevent"', "did you mean `prevent_"),
        ('extends = "prevent"\nclinical_score.reference.age_years = 20', "ages 30 to 79"),
        ('extends = "prevent"\nclinical_score.reference.sex = "mail"', "did you mean `male`"),
        ('extends = "prevent"\nclinical_score.reference.egfr = "good"', "must be a number"),
        ('extends = "framingham"\nclinical_score.start = true', "reference`: .*age is missing"),
    ],
)
def test_a_score_that_cannot_be_started_from_is_a_mistake(tmp_path, text, told):
    with pytest.raises(CadriskError, match=told):
        own_study(tmp_path, text)
