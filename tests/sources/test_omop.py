import pytest

from cad_tasks.core.errors import CadriskError
from tests.sources.records import Record, build, write_omop, write_omop_database

pytestmark = pytest.mark.parametrize("write", [write_omop, write_omop_database])
SEEN = [Record(1, "2014-01-01", "pressure", 130, "mm[Hg]"), Record(1, "2020-01-01", "visit")]


def condition(concept_id, day="2014-01-01", **more):
    return {"person_id": 1, "condition_concept_id": concept_id, "condition_start_date": day, **more}


def measurement(concept_id, value, **more):
    result = {"measurement_concept_id": concept_id, "value_as_number": value}
    return {"person_id": 1, "measurement_date": "2014-01-01", **result, **more}


def row(write, folder, **tables):
    return build(folder, write(folder, SEEN, **tables))[0][1]


def test_a_descendant_counts_but_a_past_infarction_is_no_event(write, tmp_path):
    links = [(201820, 7), (4329847, 314666)]
    found = row(
        write,
        tmp_path,
        condition_occurrence=[condition(7), condition(314666, "2016-01-01")],
        concept_ancestor=[{"ancestor_concept_id": a, "descendant_concept_id": d} for a, d in links],
    )
    assert (found["diabetes"], found["outcome"]) == ("yes", "no")


def test_an_unmapped_record_is_known_by_its_source(write, tmp_path):
    found = row(
        write,
        tmp_path,
        condition_occurrence=[
            condition(0, condition_source_value="E11.9"),
            condition(0, "2016-01-01", condition_source_concept_id=9),
            # A cancer, though in ATC it is the beta blockers.
            condition(0, condition_source_value="C07"),
        ],
        concept=[{"concept_id": 9, "vocabulary_id": "ICD10CM", "concept_code": "I21.4"}],
    )
    assert (found["diabetes"], found["outcome"], found["bp_medication"]) == ("yes", "yes", "no")


def test_units_come_from_the_concept_and_a_bound_is_no_value(write, tmp_path):
    results = [
        measurement(3027114, 5, unit_concept_id=8753, unit_source_value="?"),
        measurement(3007070, 50, unit_concept_id=0, unit_source_value="MG/DL"),
        measurement(46236952, 60, operator_concept_id=4172704),
    ]
    found = row(write, tmp_path, measurement=results)
    assert (found["total_cholesterol_mg_dl"], found["hdl_mg_dl"], found["egfr"]) == (
        193.35,
        50,
        None,
    )


def test_a_relatives_disease_is_not_the_patients(write, tmp_path):
    family = {"observation_concept_id": 4167217, "value_as_concept_id": 4329847}
    asked = [{"person_id": 1, "observation_date": "2014-01-01", **family}]
    assert row(write, tmp_path, observation=asked)["earlier_cvd"] == "no"


def test_a_long_course_of_a_drug_reaches_into_the_look_back(write, tmp_path):
    course = {"drug_exposure_start_date": "2010-01-01", "drug_exposure_end_date": "2014-06-01"}
    drugs = [{"person_id": 1, "drug_concept_id": 1545958, **course}]
    assert row(write, tmp_path, drug_exposure=drugs)["statin"] == "yes"


def test_a_coronary_death_is_an_event(write, tmp_path):
    death = [{"person_id": 1, "death_date": "2015-01-31", "cause_concept_id": 317576}]
    found = row(write, tmp_path, death=death)
    assert (found["outcome"], found["died"], found["follow_up_days"]) == ("yes", "no", 30)


def test_follow_up_stops_at_the_extracts_date(write, tmp_path):
    release = [{"source_release_date": "2015-01-21"}]
    assert row(write, tmp_path, cdm_source=release)["follow_up_days"] == 20


def test_ids_that_only_some_patients_have_are_refused(write, tmp_path):
    with pytest.raises(CadriskError, match="Choose `person_id`"):
        row(write, tmp_path, person=[{"person_id": 2, "person_source_value": "H2"}])


def test_a_value_that_cannot_be_read_is_not_quoted(write, tmp_path):
    with pytest.raises(CadriskError, match="cannot be read") as refusal:
        row(write, tmp_path, condition_occurrence=[condition(201826, "MARKER")])
    assert "MARKER" not in str(refusal.value)
