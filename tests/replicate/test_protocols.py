"""The point of it all: where nothing can be predicted, only a leak scores above chance."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.replicate.declarations import PAPERS
from cad_tasks.replicate.method import Folds, Method
from cad_tasks.replicate.models import Model, Search
from cad_tasks.replicate.rerun import Rerun
from cad_tasks.replicate.steps import (
    Eliminate,
    FillByOutcome,
    RepeatRows,
    Smote,
    TrainingPart,
    ZScores,
)

SMALL_FOREST = Model("random_forest", {"n_estimators": 10})
EXPERIMENTS = [experiment for paper in PAPERS.values() for experiment in paper.experiments]


def shuffled_rows(experiment, n):
    """Invented patients, a third without a cholesterol, whose outcomes have no tie to them."""
    random, study = np.random.default_rng(1), experiment.cohort.source.study
    patients = synthetic_patients(study, n, seed=0).with_columns(outcome=random.random(n) < 0.25)
    if study == "heart":
        known = pl.Series(random.random(n) > 1 / 3)
        patients = patients.with_columns(pl.when(known).then("total_cholesterol_mg_dl"))
    return experiment.cohort.rows(patients)


def with_small_forests(method):
    before = [
        Eliminate(SMALL_FOREST, 25) if isinstance(step, Eliminate) else step
        for step in method.before
    ]
    return replace(method, before=tuple(before), search=None, models=(SMALL_FOREST,))


@pytest.mark.parametrize("name", PAPERS)
def test_on_shuffled_outcomes_only_the_published_protocol_is_flattered(name):
    experiment = PAPERS[name].headlines[0]
    method, rows = with_small_forests(experiment.method), shuffled_rows(experiment, 1200)

    def auc(protocol):
        return Rerun(method.under(protocol), rows, seed=0)()["random_forest"].metrics["auc"]

    assert auc("as_published") > 0.65
    assert auc("leak_free") == pytest.approx(0.5, abs=0.08)


def test_leak_free_tests_each_real_patient_once_and_nobody_else():
    experiment = PAPERS["stacking"].headlines[0]
    method, rows = with_small_forests(experiment.method), shuffled_rows(experiment, 200)
    healthy, diseased = np.bincount(rows.y)

    def tested(protocol):
        confusion = Rerun(method.under(protocol), rows, seed=0)()["random_forest"].confusion
        return [sum(outcome) for outcome in confusion]

    assert tested("leak_free") == [healthy, diseased]
    assert tested("as_published") == [healthy, healthy]


def test_leak_free_moves_what_learns_and_drops_what_only_leaks():
    published = Method(
        before=(RepeatRows(900), FillByOutcome(), ZScores(), TrainingPart(0.7)),
        split=Folds(5),
        inside=(Smote(),),
        search=Search("grid", folds=3, before_split=True),
        models=(SMALL_FOREST,),
    )
    assert published.under("as_published") == published
    assert published.under("leak_free") == Method(
        before=(TrainingPart(0.7),),
        split=Folds(5),
        inside=(ZScores(), Smote()),
        search=Search("grid", folds=3),
        models=(SMALL_FOREST,),
    )


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=str)
def test_no_papers_leak_free_method_learns_before_its_split(experiment):
    method = experiment.method.under("leak_free")
    assert all(isinstance(step, TrainingPart) for step in method.before)
    assert not (method.search and method.search.before_split)
