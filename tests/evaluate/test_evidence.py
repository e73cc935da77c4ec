from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.error_rates.cohorts import invented_rows
from cad_tasks.core.settings import Compute, Training
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.evaluate.cross_validation.folds import assign_folds
from cad_tasks.evaluate.cross_validation.trials import CrossValidation, Trial
from cad_tasks.evaluate.evidence import gather_evidence
from cad_tasks.evaluate.records import Evidence
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.equations import clinical_risk
from cad_tasks.study.outcomes import Outcomes


@pytest.fixture(scope="module")
def gather():
    with open_workers(Compute(cores=1)) as workers:

        def gathered(name, rows, trials=None, learner="blend"):
            trials = trials or [trial(learner, rows["true_risk"].to_numpy())]
            results = CrossValidation(
                Outcomes.yes_or_no(rows["outcome"]), assign_folds(rows, 10, 0), trials
            )
            return gather_evidence(load_study(name), rows, results, trials[0], workers, Training())

        yield gathered


def trial(learner, risks):
    return Trial(learner, False, risks, risks)


def by_name(groups):
    return {group.name: group.performance for group in groups}


def test_figures_are_those_of_the_out_of_fold_risks_and_survive_json(gather):
    rows = invented_rows("uci", 600, 0)
    found = gather("uci", rows)
    women = rows.filter(sex="female")
    assert found.performance.log_loss.value == pytest.approx(
        log_loss(rows["outcome"], rows["true_risk"])
    )
    assert by_name(found.subgroups)["Women"].auc.value == pytest.approx(
        roc_auc_score(women["outcome"], women["true_risk"])
    )
    assert (found.selection, found.centres, found.newest_fifth) == (None, (), None)
    assert Evidence.model_validate_json(found.model_dump_json()) == found


def test_the_clinical_score_and_the_champion_are_judged_on_the_same_patients(gather):
    rows = invented_rows("uci", 600, 0)
    same = rows.hstack(clinical_risk(load_study("uci"), rows)).drop_nulls("clinical_risk")
    ours, theirs = (roc_auc_score(same["outcome"], same[c]) for c in ("true_risk", "clinical_risk"))
    found = gather("uci", rows).clinical
    assert found.champion.n_rows == found.clinical.n_rows == same.height < rows.height
    assert (found.champion.auc.value, found.clinical.auc.value) == pytest.approx((ours, theirs))
    assert found.auc_difference.value == pytest.approx(ours - theirs)
    assert found.clinical.calibration_slope is not None


def test_a_score_for_another_outcome_has_its_auc_alone(gather):
    found = gather("framingham", invented_rows("framingham", 600, 0)).clinical
    assert not found.predicts_same_outcome
    assert found.clinical.model_dump(exclude_none=True).keys() == {
        "n_rows", "n_events", "auc", "note",
    }  # fmt: skip


def test_a_small_subgroup_cannot_be_had_by_subtraction(gather):
    rows = invented_rows("uci", 600, 0)
    rows = pl.concat([rows.filter(sex="male"), rows.filter(sex="female").head(6)])
    groups = by_name(gather("uci", rows).subgroups)
    assert (groups["Women"].n_rows, groups["Women"].n_events) == (6, None)
    assert groups["Men"].n_events is None
    assert groups["Under 50"].n_events is not None


def test_a_picked_learner_is_quoted_less_its_optimism_and_the_default_as_it_is(gather):
    rows = invented_rows("heart", 200, 0)
    outcomes, random = rows["outcome"].to_numpy(), np.random.default_rng(0)
    tried = [trial("lda", expit(random.normal(-0.5, 0.3, 200))) for _ in range(40)]
    tried.sort(key=lambda t: log_loss(outcomes, t.risks))
    apparent = roc_auc_score(outcomes, tried[0].risks)

    picked = gather("heart", rows, tried)
    assert picked.is_corrected
    assert picked.performance.auc.value == pytest.approx(picked.selection.auc.value)
    assert picked.performance.auc.value < apparent - 0.03
    assert picked.performance.log_loss.value > log_loss(outcomes, tried[0].risks)

    default = gather("heart", rows, [replace(tried[0], learner="blend"), *tried[1:]])
    assert default.performance.auc.value == pytest.approx(apparent)
    optimism = apparent - picked.performance.auc.value
    beside, uncorrected = picked.clinical, default.clinical
    assert uncorrected.champion.auc.value - beside.champion.auc.value == pytest.approx(optimism)
    assert uncorrected.auc_difference.value - beside.auc_difference.value == pytest.approx(optimism)

    promoted = gather("heart", rows, tried[::-1])
    assert promoted.performance.auc.value <= roc_auc_score(outcomes, tried[-1].risks)


@pytest.mark.parametrize("learner", ["logistic_regression", "blend"])
def test_a_centre_and_the_newest_fifth_are_scored_by_fits_that_never_saw_them(gather, learner):
    """The last fifth has its outcomes inverted, which only a fit that had seen it could know."""
    position = pl.int_range(500)
    is_last = position >= 400
    rows = invented_rows("heart", 500, 0).with_columns(
        outcome=pl.col("outcome") ^ is_last,
        centre=pl.when(is_last).then(pl.lit("east")).otherwise(pl.lit("west")),
        examined_on=pl.lit(date(2020, 1, 1)) + pl.duration(days=position // 10),
    )
    found = gather("heart", rows, learner=learner)
    centres = by_name(found.centres)
    assert centres["east"] == found.newest_fifth
    assert centres["east"].n_rows == 100
    assert centres["east"].auc.high < 0.35
    assert centres["west"].auc.high < 0.5


def test_without_dates_the_newest_are_the_last_files_and_show_a_fall_in_the_rate(gather):
    rows = invented_rows("heart", 2500, 0).with_columns(file_id=pl.int_range(2500) // 500)
    is_spared = (pl.col("file_id") == 4) & (pl.col("row_number") % 2 == 0)
    found = gather("heart", rows.with_columns(pl.col("outcome") & ~is_spared)).newest_fifth
    assert found.n_rows == 500
    assert found.observed_over_expected.value == pytest.approx(0.5, abs=0.1)


def test_a_refit_that_cannot_be_made_says_why_and_a_small_centre_is_not_named(gather):
    names = ["large"] * 470 + ["middling"] * 15 + ["tiny"] * 8 + ["wee"] * 7
    rows = invented_rows("heart", 500, 0).with_columns(centre=pl.Series(names))
    rows = rows.with_columns(pl.col("outcome") & (pl.col("centre") == "large"))
    found = gather("heart", rows, learner="lda")
    assert "too few of one outcome" in by_name(found.centres)["large"].note
    assert "tiny" not in found.model_dump_json()
