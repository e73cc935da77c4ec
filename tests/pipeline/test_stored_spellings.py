"""A patient keeps the spelling of their id that version 0.1 stored."""

from unittest import mock

import polars as pl
import pytest

from cad_tasks.ingest.validation import identity
from tests.hospital import patients

pytestmark = pytest.mark.slow

NUMBERED = patients(40, seed=1).with_columns(patient_id=pl.int_range(980, 1020))
WITH_DECIMALS = NUMBERED.with_columns(patient_id=pl.format("{}.000", "patient_id"))


def as_released():
    return mock.patch.object(identity, "_as_digits", lambda text: text)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_unchanged_feed_keeps_its_patients_and_its_erased_stay_out(trained, suffix):
    with as_released():
        trained.send("scoring", "a.csv", WITH_DECIMALS)
        trained.night()
        trained.cadrisk("forget", "1002.000")

    path = trained.send("scoring", f"b.{suffix}", WITH_DECIMALS.reverse())
    if suffix == "parquet":
        NUMBERED.drop("outcome").cast({"patient_id": pl.Decimal(10, 3)}).write_parquet(path)
    trained.night()
    assert trained.counts(3) == (40, 0, 1, 39)
    assert trained.one("SELECT count(*) FROM latest_scores") == 39

    assert path.name in trained.cadrisk("forget", "1003").out
    assert trained.one("SELECT count(*) FROM latest_scores") == 38


def test_a_file_that_is_typed_again_keeps_its_spellings(hospital):
    rows = patients(300, seed=2).with_columns(patient_id=pl.format("1,{}", pl.int_range(100, 400)))
    with as_released():
        hospital.send("training", "a.csv", rows)
        hospital.night()
    hospital.redefine("range = [18, 110]", "range = [18, 105]")
    hospital.night()
    assert hospital.one("SELECT min(patient_id) FROM heart_training") == "1,100"
