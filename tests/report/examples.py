"""Facts for a night on which all went well. Tests change one thing at a time with `replace`."""

import functools
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import polars as pl

from cad_tasks.core.settings import Training
from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.evaluate.cohort.description import describe_cohort
from cad_tasks.evaluate.performance import band_edges
from cad_tasks.evaluate.records import (
    BandMove,
    CalibrationBin,
    ClinicalComparison,
    Curves,
    Dependence,
    Estimate,
    Evidence,
    Group,
    OperatingPoint,
    Performance,
    SampleSize,
    Sensitivities,
    ThresholdRow,
)
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.monitor.file_findings import SentFile, drifted, overdue
from cad_tasks.monitor.model_findings import ModelFacts, doubts_about, model_findings, no_champion
from cad_tasks.monitor.night_findings import Failure, failed_stages
from cad_tasks.monitor.records import BandFollowUp, ModelPerformance, Observed
from cad_tasks.monitor.verdict import Verdict
from cad_tasks.report.facts import (
    BrokenRule,
    Champion,
    Cohort,
    Counts,
    Driver,
    Facts,
    FailedExpectation,
    File,
    Night,
    TopOfList,
    TrainingFile,
)
from cad_tasks.study.catalogue import load_study

TONIGHT = datetime(2026, 3, 9, 2, tzinfo=UTC)
YESTERDAY = TONIGHT - timedelta(days=1)


def around(value, margin=0.02):
    return Estimate(value=value, low=value - margin, high=value + margin)


def performance(n_rows=4000, auc=0.73):
    return Performance(
        n_rows=n_rows,
        n_events=n_rows // 5,
        mean_risk=0.2,
        auc=around(auc),
        log_loss=around(0.38),
        brier=around(0.11),
        calibration_intercept=around(0),
        calibration_slope=around(0.98),
        observed_over_expected=around(1.01),
        net_benefit=around(0.05),
        net_benefit_threshold=0.2,
    )


CURVES = Curves(
    points=[
        OperatingPoint(
            threshold=threshold,
            recall=recall,
            specificity=specificity,
            precision=recall / (recall + 4 * (1 - specificity)),
            net_benefit=0.2 * recall - 0.8 * (1 - specificity) * threshold / (1 - threshold),
            net_benefit_of_flagging_all=0.2 - 0.8 * threshold / (1 - threshold),
        )
        for threshold, recall, specificity in ((0.1, 0.9, 0.4), (0.2, 0.6, 0.75), (0.4, 0.2, 0.96))
    ],
    calibration=[
        CalibrationBin(n_rows=1000, mean_risk=risk, observed=around(risk + 0.01))
        for risk in (0.05, 0.1, 0.2, 0.4)
    ],
    thresholds=[ThresholdRow(threshold=0.2, flagged=320, found=120, missed=80, false_alarms=200)],
)

EVIDENCE = Evidence(
    learner="blend",
    smote=False,
    n_folds=10,
    performance=performance(),
    is_corrected=False,
    prevalence_log_loss=0.5,
    selection=None,
    subgroups=[Group(grouping="Sex", name=n, performance=performance(2000)) for n in ("F", "M")],
    centres=(),
    newest_fifth=None,
    clinical=ClinicalComparison(
        label="The published score",
        predicts_same_outcome=False,
        clinical=Performance(n_rows=3900, auc=around(0.69)),
        champion=performance(3900),
        auc_difference=around(0.04),
    ),
    sample_size=SampleSize(n_rows=4000, n_required=1500, n_parameters=15, r_squared=0.1),
    curves=CURVES,
)


def with_decisions(study):
    """`EVIDENCE` is as an older release stored it, without these."""
    worse = [
        point.model_copy(update={"net_benefit": 0.8 * point.net_benefit}) for point in CURVES.points
    ]
    row = ThresholdRow(threshold=0.2, flagged=400, found=125, missed=75, false_alarms=275)
    moves = (
        BandMove(name="up into the high band", n_rows=200, n_events=52.4),
        BandMove(name="in the same band", n_rows=3695, n_events=None),
    )
    clinical = {
        "champion_curves": CURVES,
        "clinical_curves": Curves(points=worse, thresholds=[row]),
    }
    shares = {"Women": around(0.19), "Men": around(0.43), "Unrecorded": None}
    curves = [
        Dependence(column=name, values=(0, 1), risks=(0.1, 0.1 + place / 200))
        for place, name in enumerate(study.predictors)
    ]
    return EVIDENCE.model_copy(
        update={
            "clinical": EVIDENCE.clinical.model_copy(update=clinical | {"moves": moves}),
            "sensitivities": [
                Sensitivities(
                    grouping="Sex", threshold=edge, groups=shares, p_value=2e-4, differs=True
                )
                for edge in band_edges(study)
            ],
            "dependence": curves,
        }
    )


def observed(**changes):
    band = BandFollowUp(
        band="high", n_due=600, n_known=570, share_known=0.95, mean_risk=0.3, observed=around(0.3)
    )
    return Observed(
        n_reported=600,
        n_known=570,
        n_unmatched=20,
        n_scored_too_late=0,
        n_unfinished=10,
        pooled=performance(570, 0.71),
        models=[ModelPerformance(model_id=1, performance=performance(570, 0.71))],
        curves=CURVES,
        bands=[band],
        is_selective=False,
        calibration_slip=None,
        groups=[Group(grouping="Centre", name="North", performance=performance(300, 0.66))],
    ).model_copy(update=changes)


def drift(*alerts):
    columns = list(dict.fromkeys(["age_years", "risk", *alerts]))
    return pl.DataFrame(
        {
            "column_name": columns,
            "distance": [0.3 if column in alerts else 0.02 for column in columns],
            "is_alert": [column in alerts for column in columns],
            "description": "it is higher than in training",
            "file_name": "monday.csv",
        }
    )


def leaderboard():
    metrics = {
        "log_loss": [0.38, 0.39, 0.41, None],
        "auc": [0.73, 0.72, 0.7, None],
        "recall": [0.1, 0.1, 0.65, None],
    }
    return pl.DataFrame(
        {
            "learner": ["blend", "logistic_regression", "logistic_regression", "knn"],
            "smote": [False, False, True, False],
            "rank": [1, 2, 3, None],
            **{name + end: row for name, row in metrics.items() for end in ("", "_low", "_high")},
            "brier": [0.11, 0.11, 0.12, None],
            "note": None,
            "problem": [None, None, None, "it was stopped after 600 seconds"],
        }
    )


def whole_leaderboard():
    """Every learner, without and with SMOTE."""
    trials = pl.DataFrame({"learner": list(LEARNERS)}).join(
        pl.DataFrame({"smote": [False, True]}), how="cross"
    )
    return trials.join(leaderboard().head(1).drop("learner", "smote"), how="cross")


@functools.cache
def description(study_name):
    return describe_cohort(load_study(study_name), synthetic_patients(study_name, 600, 0), seed=0)


def good_night(study_name="framingham", **changes):
    study = load_study(study_name)
    lowest, *_, highest = (band.name for band in study.risk_bands)
    champion = Champion(
        model_id=1,
        study=study,
        learner="blend",
        smote=False,
        trained_at=YESTERDAY,
        n_rows=4000,
        n_events=800,
        decision="The standard method passed its checks.",
        evidence=EVIDENCE,
        sources=(TrainingFile("history.csv", "ab" * 32),),
        settings=Training(),
        library_versions={"scikit-learn": "1.9.0"},
    )
    cohort = Cohort(
        run_id=2,
        scored_at=TONIGHT,
        model_id=1,
        study=study,
        bands={lowest: 375, highest: 125},
        histogram={1: 200, 2: 175, 44: 125},
        drivers=(Driver("age_years", True, 200), Driver("sex", False, 150)),
        drift=drift(),
        newest_visit=date(2025, 11, 17),
        top=TopOfList(40, around(17.2, 6), 6.1),
        worklist=f"worklists/{study_name}/run-2.xlsx",
    )
    facts = Facts(
        study_name=study_name,
        run_id=2,
        started_at=TONIGHT,
        study=study,
        counts=Counts(received=512, scored=500, quarantined=8, duplicate=4),
        files=(File("monday.csv", "scoring", 512, 500, 8, 4),),
        newest_data_at=TONIGHT,
        cohort=cohort,
        previous_cohort=Cohort(1, YESTERDAY, 1, study, {lowest: 320, highest: 80}),
        nights=(
            Night(study_name, 1, YESTERDAY, 400, 0, 0.14, "use"),
            Night(study_name, 2, TONIGHT, 500, 8, 0.15),
        ),
        champion=champion,
        gate=champion.decision,
        leaderboard=leaderboard(),
    )
    return replace(facts, **changes)


def with_champion(facts, **changes):
    return replace(facts, champion=replace(facts.champion, **changes))


def with_cohort(facts, **changes):
    return replace(facts, cohort=replace(facts.cohort, **changes))


def quiet_night(facts):
    """The night after, when nothing came."""
    later = {"run_id": facts.run_id + 1, "started_at": facts.started_at + timedelta(days=1)}
    return replace(facts, **later, counts=Counts(), files=(), results_reused=True, leaderboard=None)


def first_night(study_name="framingham", **changes):
    """No model, no scores and no chart, so it is quick to write."""
    return Facts(study_name, 1, TONIGHT, load_study(study_name), **changes)


def full_night(study_name="framingham"):
    """Every section of the report."""
    facts = good_night(study_name, observed=observed(is_selective=True), is_synthetic=True)
    facts = with_cohort(facts, drift=drift("age_years"))
    return with_champion(
        facts,
        evidence=with_decisions(facts.study),
        description=description(study_name),
        is_synthetic=True,
    )


def awkward_night(text):
    """`text` wherever words from a file can reach a report."""
    study = load_study("framingham")
    age = study.columns["age_years"].model_copy(update={"label": text, "unit": text})
    study = study.model_copy(
        update={
            "title": text,
            "columns": study.columns | {"age_years": age},
            "outcome": study.outcome.model_copy(update={"label": text}),
        }
    )
    files = (
        File(text, "scoring", 512, 500, 8, 4, extra_columns=(text,), notes=(text,)),
        File(text, "training", problem=text),
    )
    facts = good_night(
        study=study,
        files=files,
        broken_rules=(BrokenRule(text, text, text, 8),),
        failed_expectations=(FailedExpectation(text, "warning", text),),
        failures=(Failure("train", text),),
        gate=text,
        leaderboard=None,
        nights=(),
    )
    facts = with_cohort(
        facts, study=study, drift=drift("age_years").with_columns(file_name=pl.lit(text))
    )
    return with_champion(facts, study=study, decision=text, sources=(TrainingFile(text, "0" * 64),))


def verdict_on(facts):
    """What the night's failures, its model and its drift would come to."""
    found = [*failed_stages(facts.failures, facts.run_id, facts.scored_tonight)]
    if facts.study and not facts.champion:
        found.append(no_champion(facts.study_name))
    if facts.is_overdue:
        found.append(overdue(facts.study_name, facts.newest_data_at))
    if facts.is_synthetic:
        model = ModelFacts(1, facts.study, is_synthetic=True)
        found += model_findings({1: doubts_about(model, facts.study)})
    if facts.cohort and facts.cohort.drift is not None:
        for name, column in facts.cohort.drift.filter("is_alert")[
            "file_name", "column_name"
        ].rows():
            file = SentFile(2, name, "scoring", name, True, 2)
            found.append(drifted([file], [facts.study.label_of(column)], 1, 2, is_pooled=False))
    return Verdict.of(found)
