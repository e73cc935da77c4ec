import numpy as np
import pytest

from cad_tasks.evaluate.sample_size import highest_r_squared, riley_criteria, sample_size
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.outcomes import Outcomes


def test_rileys_worked_example():
    # Riley, Stat Med 2019: 24 parameters, a prevalence of 0.174 and an R² of 0.288.
    assert highest_r_squared(0.174) == pytest.approx(0.603209, abs=1e-6)
    assert riley_criteria(24, 0.174, 0.288) == (623, 662, 221)


def test_r_squared_comes_from_the_risks_and_a_category_counts_its_levels():
    outcomes = Outcomes.yes_or_no(np.arange(100) < 50)
    found = sample_size(load_study("uci"), outcomes, np.where(outcomes.event, 0.6, 0.4))
    assert found.r_squared == pytest.approx(1 - (0.5 / 0.6) ** 2)
    # Nine numbers, flags and two-level categories; chest pain has 3, and three others have 2.
    assert found.n_parameters == 9 + 3 + 3 * 2


def test_a_model_that_explains_nothing_still_gets_a_size():
    found = sample_size(
        load_study("uci"), Outcomes.yes_or_no(np.arange(100) < 50), np.full(100, 0.3)
    )
    assert found.r_squared == pytest.approx(0.15 * 0.75)
    assert found.n_required > 1000


def test_the_effective_number_of_parameters_counts_where_it_is_known():
    outcomes = Outcomes.yes_or_no(np.arange(100) < 50)
    found = sample_size(load_study("uci"), outcomes, np.where(outcomes.event, 0.6, 0.4), 23.4)
    assert (found.n_parameters, found.n_required) == (24, max(riley_criteria(24, 0.5, 11 / 36)))
