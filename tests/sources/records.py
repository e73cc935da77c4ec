"""A few patients' records, written as either format, and the cohort that is built from them."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import polars as pl

from cad_tasks.core.systems import Source
from cad_tasks.core.workspace import Workspace
from cad_tasks.sources.codes import read_codes
from cad_tasks.sources.cohort import write_cohort
from cad_tasks.sources.recipe import Request
from cad_tasks.study.catalogue import load_study

INDEX, TODAY = date(2015, 1, 1), date(2026, 1, 1)
LOINC, SNOMED = "http://loinc.org", "http://snomed.info/sct"
RXNORM = "http://www.nlm.nih.gov/research/umls/rxnorm"
# What each thing is called in FHIR, and in OMOP.
RESULTS = {
    "cholesterol": ("2093-3", 3027114),
    "pressure": ("8480-6", 3004249),
    "hba1c": ("4548-4", 3004410),
    "egfr": ("33914-3", 46236952),
}
ANSWERS = {"smokes": ("449868002", 45881517), "gave up": ("8517006", 45883458)}
CONDITIONS = {"diabetes": ("44054006", 201826), "infarction": ("22298006", 4329847)}
DRUGS = {"statin": ("83367", 1545958)}


@dataclass(frozen=True)
class Record:
    """`what` is one of the things above, or a `visit` or a `death`."""

    patient: int
    day: str
    what: str
    value: float | None = None
    unit: str | None = None


def concept(system, code):
    return {"coding": [{"system": system, "code": code}]}


def resource(kind, patient=1, **fields):
    return {"resourceType": kind, "subject": {"reference": f"Patient/{patient}"}, **fields}


def observation(loinc, day, patient=1, **fields):
    given = {"status": "final", "code": concept(LOINC, loinc), "effectiveDateTime": day} | fields
    return resource("Observation", patient, **given)


def as_resource(record):
    patient, day, what = record.patient, record.day, record.what
    if what in RESULTS:
        quantity = {"value": record.value, "code": record.unit}
        return observation(RESULTS[what][0], day, patient, valueQuantity=quantity)
    if what in ANSWERS:
        answer = concept(SNOMED, ANSWERS[what][0])
        return observation("72166-2", day, patient, valueCodeableConcept=answer)
    if what in CONDITIONS:
        code = concept(SNOMED, CONDITIONS[what][0])
        return resource("Condition", patient, code=code, onsetDateTime=day)
    if what in DRUGS:
        order = {"medicationCodeableConcept": concept(RXNORM, DRUGS[what][0]), "status": "stopped"}
        return resource("MedicationRequest", patient, authoredOn=day, **order)
    return resource("Encounter", patient, period={"start": day})


def write_fhir(folder, records, more=()):
    deaths = {r.patient: {"deceasedDateTime": r.day} for r in records if r.what == "death"}
    patients = [
        {"resourceType": "Patient", "id": str(patient), "gender": "male", "birthDate": "1955-03-02"}
        | deaths.get(patient, {})
        for patient in {record.patient for record in records}
    ]
    lines = map(json.dumps, [*patients, *map(as_resource, records), *more])
    (folder / "export.ndjson").write_text("\n".join(lines))
    return "fhir", str(folder)


def omop_tables(records, **more):
    tables = defaultdict(list)

    def add(record, table, **columns):
        tables[table].append({"person_id": record.patient, **columns})

    for r in records:
        if r.what in RESULTS:
            result = {"value_as_number": r.value, "unit_source_value": r.unit}
            code = RESULTS[r.what][1]
            add(r, "measurement", measurement_date=r.day, measurement_concept_id=code, **result)
        elif r.what in ANSWERS:
            codes = {"observation_concept_id": 43054909, "value_as_concept_id": ANSWERS[r.what][1]}
            add(r, "observation", observation_date=r.day, **codes)
        elif r.what in CONDITIONS:
            code = CONDITIONS[r.what][1]
            add(r, "condition_occurrence", condition_start_date=r.day, condition_concept_id=code)
        elif r.what in DRUGS:
            add(
                r, "drug_exposure", drug_exposure_start_date=r.day, drug_concept_id=DRUGS[r.what][1]
            )
        elif r.what == "death":
            add(r, "death", death_date=r.day)
    for patient, record in {record.patient: record for record in records}.items():
        birth = {"year_of_birth": 1955, "month_of_birth": 3, "day_of_birth": 2}
        add(record, "person", gender_concept_id=8507, **birth)
        days = [r.day for r in records if r.patient == patient]
        ends = {
            "observation_period_start_date": min(days),
            "observation_period_end_date": max(days),
        }
        add(record, "observation_period", **ends)
    for table, rows in more.items():
        tables[table] += rows
    return {table: pl.DataFrame(rows, infer_schema_length=None) for table, rows in tables.items()}


def write_omop(folder, records, **more):
    for table, rows in omop_tables(records, **more).items():
        rows.write_csv(folder / f"{table}.csv")
    return "omop", str(folder)


def write_omop_database(folder, records, **more):
    """In capitals, as some sites have it."""
    connection = sqlite3.connect(folder / "cdm.db")
    for table, rows in omop_tables(records, **more).items():
        rows.rename(str.upper).to_pandas().to_sql(table.upper(), connection, index=False)
    connection.close()
    return "omop", f"sqlite:///{folder}/cdm.db"


def build(folder, written, role="training", study="prevent", on=INDEX):
    """The cohort's rows by patient, and the account of it."""
    source = Source(format=written[0], url=written[1], study=study, role=role, on=on)
    workspace, out = Workspace(folder), folder / "cohort.csv"
    request, codes = (
        Request(load_study(study, workspace.studies), role, on, TODAY),
        read_codes(workspace.codes),
    )
    account = write_cohort(source, source.address(Path()), request, codes, out, folder)
    rows = pl.read_csv(out.read_bytes(), infer_schema_length=None).to_dicts()
    return {row["patient_id"]: row for row in rows}, account
