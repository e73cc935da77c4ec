import json

import pytest

from cad_tasks.core.errors import CadriskError
from tests.sources.records import (
    LOINC,
    RXNORM,
    SNOMED,
    TODAY,
    Record,
    build,
    concept,
    observation,
    resource,
    write_fhir,
)

SEEN = [Record(1, "2011-01-01", "pressure", 130, "mm[Hg]"), Record(1, "2020-01-01", "visit")]
DAY, TC = "2014-06-01", "total_cholesterol_mg_dl"
STATIN = concept(RXNORM, "83367")


def cholesterol(day=DAY, **fields):
    return observation("2093-3", day, **{"valueQuantity": {"value": 200, "code": "mg/dL"}} | fields)


def diabetes(**fields):
    return resource("Condition", **{"code": concept(SNOMED, "44054006")} | fields)


def order(**fields):
    return resource("MedicationRequest", **{"authoredOn": DAY, "status": "stopped"} | fields)


def part(loinc, value):
    return {"code": concept(LOINC, loinc), "valueQuantity": {"value": value}}


def patient(name, **fields):
    return {"resourceType": "Patient", "id": name, "birthDate": "1950", **fields}


@pytest.mark.parametrize(
    ("column", "expected", "resources"),
    [
        (TC, 200, [cholesterol(status="corrected")]),
        (TC, None, [cholesterol(status="entered-in-error"), cholesterol(status="preliminary")]),
        (TC, None, [cholesterol(valueQuantity={"value": 99, "code": "mg/dL", "comparator": "<"})]),
        (TC, 200, [cholesterol(None, effectivePeriod={"start": DAY})]),
        (TC, 200, [cholesterol("2015-01-01T23:30:00-05:00")]),
        (TC, 200, [cholesterol("2014")]),
        (TC, None, [cholesterol("2015-01")]),
        (TC, 200, [cholesterol(subject={"reference": "urn:uuid:1"})]),
        (TC, 200, [cholesterol(subject={"reference": "https://ehr.test/Patient/1/_history/3"})]),
        (TC, None, [cholesterol(subject={"reference": "Group/1"})]),
        (
            TC,
            200,
            [
                patient(
                    "9",
                    identifier=[{"system": "mrn", "value": "H9"}],
                    link=[{"type": "replaced-by", "other": {"reference": "Patient/1"}}],
                ),
                cholesterol(subject={"identifier": {"system": "mrn", "value": "H9"}}),
            ],
        ),
        (
            TC,
            None,
            [
                cholesterol(
                    id="a", status="cancelled", meta={"lastUpdated": "2020-01-02T00:00:00Z"}
                ),
                cholesterol(id="a", meta={"lastUpdated": "2020-01-01T00:00:00Z"}),
            ],
        ),
        (
            "systolic_bp_mmhg",
            150,
            [observation("85354-9", DAY, component=[part("8462-4", 90), part("8480-6", 150)])],
        ),
        ("diabetes", "yes", [diabetes(recordedDate=DAY)]),
        ("diabetes", "yes", [diabetes(onsetAge={"value": 40, "code": "a"}, recordedDate="2019")]),
        (
            "diabetes",
            "no",
            [diabetes(recordedDate=DAY, verificationStatus=concept("s", "refuted"))],
        ),
        (
            "diabetes",
            "yes",
            [
                diabetes(
                    recordedDate=DAY, code=concept("http://hl7.org/fhir/sid/icd-10-cm", "E11.9")
                )
            ],
        ),
        ("diabetes", "no", [diabetes(recordedDate=DAY, code=concept("local", "44054006"))]),
        ("statin", "yes", [order(medicationCodeableConcept={"text": "Atorvastatin 20 mg"})]),
        ("statin", "no", [order(medicationCodeableConcept={"text": "Nystatin"})]),
        ("statin", "no", [order(medicationCodeableConcept=STATIN, doNotPerform=True)]),
        ("statin", "no", [diabetes(recordedDate=DAY, code={"text": "Allergy to simvastatin"})]),
        (
            "statin",
            "yes",
            [
                order(
                    medicationReference={"reference": "#m"}, contained=[{"id": "m", "code": STATIN}]
                )
            ],
        ),
        (
            "statin",
            "yes",
            [
                order(medicationReference={"reference": "Medication/m"}),
                {"resourceType": "Medication", "id": "m", "code": STATIN},
            ],
        ),
    ],
)
def test_a_resource_as_servers_really_write_it(column, expected, resources, tmp_path):
    rows, _ = build(tmp_path, write_fhir(tmp_path, SEEN, resources))
    assert list(rows) == [1]
    assert rows[1][column] == expected


def test_an_old_order_that_is_still_active_counts_today_and_on_no_earlier_day(tmp_path):
    active = order(medicationCodeableConcept=STATIN, authoredOn="2012-01-01", status="active")
    written = write_fhir(tmp_path, SEEN, [active])
    assert build(tmp_path, written, "scoring", on=TODAY)[0][1]["statin"] == "yes"
    assert build(tmp_path, written, "scoring")[0][1]["statin"] == "no"


def test_those_who_cannot_be_placed_are_counted(tmp_path):
    more = [patient("2", deceasedBoolean=True), cholesterol(patient=2), cholesterol(patient=3)]
    rows, account = build(tmp_path, write_fhir(tmp_path, SEEN, [*more, diabetes()]))
    assert (list(rows), account.left_out) == ([1], {"had died": 1})
    assert account.notes == [
        "1 resource named no patient of the export.",
        "Records for `diabetes` that have no date gave no value: 1.",
    ]


def test_the_manifest_dates_the_export_and_tells_a_partial_one(tmp_path):
    written, manifest = write_fhir(tmp_path, SEEN), {"transactionTime": "2015-01-31T08:00:00Z"}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert build(tmp_path, written)[0][1]["follow_up_days"] == 30
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"request": "?_since=2015"}))
    with pytest.raises(CadriskError, match="_since"):
        build(tmp_path, written)


def test_a_file_that_was_cut_short_is_refused_and_not_quoted(tmp_path):
    written = write_fhir(tmp_path, SEEN)
    (tmp_path / "more.ndjson").write_text('{"resourceType": "Patient", "id": "MARKER')
    with pytest.raises(CadriskError, match=r"^A line of the FHIR export cannot be read[^M]*$"):
        build(tmp_path, written)


def test_logs_and_other_resources_beside_the_records_are_passed_over(tmp_path):
    written = write_fhir(tmp_path, SEEN)
    others = [{"resourceType": "Bundle", "identifier": {"value": "x"}}, {"eventId": "kickoff"}]
    lines = [json.dumps(each) for each in (cholesterol(), *others)]
    (tmp_path / "log [1].ndjson").write_text("\r\n\r\n".join(lines), "utf-8-sig")
    (tmp_path / "errors.ndjson").touch()
    assert build(tmp_path, written)[0][1][TC] == 200
