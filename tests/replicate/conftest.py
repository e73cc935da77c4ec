import polars as pl
import pytest

from cad_tasks.core.settings import Compute
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.demo.patients import synthetic_patients


@pytest.fixture(scope="session")
def one_worker():
    with open_workers(Compute(cores=1)) as workers:
        yield workers


@pytest.fixture(scope="session")
def download():
    """Writes invented patients to a path, as a file of the study's public cohort."""

    def write(study, path, n, seed=0):
        path.parent.mkdir(parents=True, exist_ok=True)
        patients = synthetic_patients(study, n, seed).drop("patient_id", "true_risk")
        patients = patients.with_columns(pl.col(pl.Boolean).cast(pl.Int8))
        patients.write_excel(path) if path.suffix == ".xlsx" else patients.write_csv(path)
        return path

    return write
