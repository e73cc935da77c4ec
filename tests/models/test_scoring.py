import pytest

from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.models.model import Model
from cad_tasks.models.scoring import score_batch
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Column
from cad_tasks.study.equations import clinical_risk


def test_no_reason_says_that_a_treatment_raises_risk():
    study, rows = load_study("prevent"), synthetic_patients("prevent", 300, 0)
    rows = rows.filter(clinical_risk(study, rows)["clinical_risk"].is_not_null())
    rows = rows.with_columns(file_id=1, row_number=2, examined_on=None, centre=None)
    words = score_batch(Model.of_starting_score(study), rows)[1]["words"]

    assert set(words.filter(words.str.contains("medication"))) == {
        "blood pressure medication is a marker of higher risk, not a treatment effect"
    }
    assert "diabetes raises risk" in words


@pytest.mark.parametrize(
    ("label", "declared", "is_treatment"),
    [
        ("bpmeds", None, True),
        ("atorvastatin dose", None, True),
        ("cystatin C", None, False),
        ("ramipril", True, True),
        ("drug misuse", False, False),
    ],
)
def test_a_treatment_is_known_by_its_label_unless_the_study_says(label, declared, is_treatment):
    assert Column(label=label, treatment=declared).is_treatment == is_treatment
