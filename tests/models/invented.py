"""Small invented studies, whose true risks are known."""

import numpy as np
import polars as pl
from scipy.special import expit

from cad_tasks.models.fit import fit_model
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import input_schema

PAINS = ("none", "dull", "sharp", "crushing")


def study_of(**columns):
    declared = {name: {"label": name, **column} for name, column in columns.items()}
    return Study(name="invented", title="Invented", outcome={"label": "ill"}, columns=declared)


STUDY = study_of(
    age={"direction": "raises"},
    pressure={},
    smoker={"type": "flag", "direction": "raises"},
    pain={"type": "category", "codes": dict.fromkeys(PAINS, ())},
    noise={},
)


def patients(n, seed, blank_share=0.0):
    """Age matters far more to smokers, which no sum of curves can express. None is `crushing`."""
    random = np.random.default_rng(seed)
    age, noise = random.normal(size=(2, n))
    pressure = 0.6 * age + 0.8 * random.normal(size=n)
    smoker, pain = random.random(n) < 0.4, random.integers(3, size=n)
    true_risk = expit(-1 + age * (0.2 + 1.8 * smoker) + 0.6 * pressure + 0.9 * (pain == 1))
    inputs = {
        "age": 55 + 10 * age,
        "pressure": 130 + 20 * pressure,
        "smoker": smoker,
        "pain": np.array(PAINS)[pain].tolist(),
        "noise": noise,
    }
    return pl.DataFrame(inputs, schema=input_schema(STUDY)).select(
        *(pl.when(pl.Series(random.random(n) >= blank_share)).then(name) for name in inputs),
        outcome=pl.Series(random.random(n) < true_risk),
        true_risk=pl.Series(true_risk),
    )


def model_of(training, learner="blend", smote=False, study=STUDY):
    """The true risks stand in for the out-of-fold ones."""
    return fit_model(study, training, learner, smote, training["true_risk"].to_numpy(), seed=0)
