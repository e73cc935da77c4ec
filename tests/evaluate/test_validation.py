import polars as pl

from cad_tasks.evaluate.validation import seen_in_training
from cad_tasks.study.definition import Column, Outcome, Study

COARSE = Study(
    name="coarse",
    title="Age and sex alone",
    outcome=Outcome(label="disease"),
    columns={"age": Column(label="age"), "male": Column(label="male", type="flag")},
)


def cohort(n, seed):
    ages = pl.int_range(30, 90, eager=True).sample(n, with_replacement=True, seed=seed)
    males = pl.Series([True, False]).sample(n, with_replacement=True, seed=seed + 100)
    return pl.DataFrame({"age": ages, "male": males}).with_columns(patient_id=pl.lit(None, str))


def test_strangers_with_equal_values_are_not_taken_for_training_patients():
    for n_training in (60, 2000):
        training = cohort(n_training, seed=0)
        assert not seen_in_training(COARSE, cohort(500, seed=1), training).any()
        assert seen_in_training(COARSE, training.reverse(), training).all()
