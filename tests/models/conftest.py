import pytest

from tests.models.invented import model_of, patients


@pytest.fixture(scope="session")
def training():
    return patients(3000, seed=1, blank_share=0.05)


@pytest.fixture(scope="session")
def blend(training):
    model = model_of(training)
    assert model.scorer.products, "these tests are meant to cover interactions too"
    return model
