import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.settings import Compute, Training
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.evaluate.cross_validation.trials import cross_validate
from cad_tasks.models.calibration import Calibration
from cad_tasks.models.exchange import read_export, write_export
from cad_tasks.models.fit import fit_model
from cad_tasks.models.learners.learner import Classifier
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.models.logistic import risk_of
from cad_tasks.models.store import load_model, save_model
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes
from tests.evaluate.cross_validation.cohorts import invented_cohort, with_events

SEED = 3
TRIALS = [(name, smote) for name in LEARNERS for smote in LEARNERS[name].resamplings]
# It has tests of its own, on outcomes with times.
TRIALS.remove(("cox", False))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(scope="module")
def workers():
    with open_workers(Compute(cores=1)) as workers:
        yield workers


def whole_suite(study, training, workers):
    suite = cross_validate(study, training, LEARNERS, Training(folds=2, seed=SEED), workers)
    return suite.folds, {(trial.learner, trial.smote): trial for trial in suite.trials}


@pytest.fixture(scope="module")
def cohort():
    """It has numbers, flags, categories of several levels, and gaps."""
    return invented_cohort("uci", 400)


@pytest.fixture(scope="module")
def suite(cohort, workers):
    return whole_suite(*cohort, workers)


@pytest.fixture(scope="module")
def shuffled(workers):
    """Few events, so that SMOTE has many rows to invent, and a leak of them would show."""
    study, training = invented_cohort("framingham", 1200)
    training = with_events(training, 200)
    return training["outcome"].to_numpy(), whole_suite(study, training, workers)[1]


@pytest.mark.parametrize(("name", "smote"), TRIALS)
def test_every_learner(name, smote, cohort, suite, shuffled, tmp_path):
    study, training = cohort
    matrix, outcomes = feature_matrix(study, training), training["outcome"].to_numpy()
    folds, trials = suite
    trial, held_out = trials[name, smote], folds == 0
    assert trial.problem is None

    # It learns, and gives probabilities.
    known = Outcomes.of(study, training)[~held_out]
    scorer = LEARNERS[name].fit(study, matrix[~held_out], known, SEED, smote)
    log_odds = scorer.log_odds(matrix[held_out])
    assert ((trial.risks >= 0) & (trial.risks <= 1)).all()
    assert roc_auc_score(outcomes, trial.risks) > 0.65

    # Under one seed, this fit of it alone repeats the suite's, made elsewhere from shared parts.
    in_suite = trial.risks[held_out]
    if isinstance(LEARNERS[name], Classifier):
        in_suite = Calibration().apply(in_suite)
    np.testing.assert_allclose(risk_of(log_odds), in_suite, rtol=0, atol=1e-12)

    # A patient's risk does not depend on the batch.
    alone = [scorer.log_odds(row[None])[0] for row in matrix[held_out][:3]]
    np.testing.assert_allclose(alone, log_odds[:3], rtol=0, atol=1e-10)

    # It scores the same after saving and loading.
    model, path = fit_model(study, training, name, smote, trial.risks, SEED), tmp_path / "model"
    loaded = load_model(path, save_model(model, path))
    np.testing.assert_array_equal(loaded.risks(training), model.risks(training))

    # And after a journey to another workspace, unless it keeps patients, which its contents show.
    if LEARNERS[name].holds_patients:
        with pytest.raises(CadriskError, match="patients’ values"):
            write_export(loaded, "{}", path)
    else:
        write_export(loaded, "{}", path)
        np.testing.assert_allclose(read_export(path).model.risks(training), model.risks(training))

    # It finds nothing in shuffled outcomes: 0.09 is four standard errors.
    chance_outcomes, chance_trials = shuffled
    chance_auc = roc_auc_score(chance_outcomes, chance_trials[name, smote].risks)
    assert chance_auc == pytest.approx(0.5, abs=0.09)


def test_naming_the_learners_imports_no_boosting_library():
    script = "import sys, cad_tasks.models.learners.registry; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "sklearn" in imported
    assert not {"xgboost", "lightgbm", "catboost"} & set(imported)
