"""Scores as FHIR R4 RiskAssessments, one on each line."""

import hashlib
import json
import re
from collections.abc import Iterator
from datetime import UTC, timedelta
from typing import IO, Any

import polars as pl

from cad_tasks.study.definition import Study

Json = dict[str, Any]

_FHIR_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")
# The standard says so, but much software writes fractions there, and they validate too.
_UNIT = "probabilityDecimal is a percentage, from 0 to 100."


def write_risk_assessments(study: Study, batches: Iterator[pl.DataFrame], out: IO[bytes]) -> None:
    """A row with no score has no assessment."""
    for batch in batches:
        for score in batch.drop_nulls("risk").iter_rows(named=True):
            out.write(json.dumps(_assessment(study, score), ensure_ascii=False).encode() + b"\n")


def _assessment(study: Study, score: Json) -> Json:
    verdict = score.get("verdict")
    # The same score has the same id, so that a server which is sent it twice keeps it once.
    which = [score[key] for key in ("study", "patient_id", "file_id", "row_number", "model_id")]
    return {
        "resourceType": "RiskAssessment",
        "id": hashlib.sha256(json.dumps(which).encode()).hexdigest()[:32],
        "status": "preliminary" if verdict == "do_not_use" else "final",
        "subject": _subject(score),
        "occurrenceDateTime": score["scored_at"].replace(tzinfo=UTC).isoformat(timespec="seconds"),
        "method": {"text": f"cadrisk: study {study.name}, model {score['model_id']}"},
        "prediction": [_prediction(study, score)],
        "note": [{"text": text} for text in (_UNIT, verdict and f"Verdict: {verdict}.") if text],
    }


def _subject(score: Json) -> Json:
    patient_id = score["patient_id"]
    if patient_id is None:
        of_file = f" of file {score['file_id']}" if score["file_id"] else ""
        return {"display": f"Row {score['row_number']}{of_file}"}
    identifier = {"value": patient_id}
    if centre := score.get("centre"):
        # Another centre may have a patient of the same id, so it cannot be the server's own.
        return {"type": "Patient", "identifier": identifier | {"assigner": {"display": centre}}}
    reference = {"reference": f"Patient/{patient_id}"} if _FHIR_ID.fullmatch(patient_id) else {}
    return reference | {"type": "Patient", "identifier": identifier}


def _prediction(study: Study, score: Json) -> Json:
    start = score["examined_on"] or score["scored_at"].date()
    # With no period, the risk would read as lifelong. A finding now has a period of one day.
    end = start + timedelta(days=round(365.25 * (study.outcome.horizon_years or 0)))
    reasons = "; ".join(filter(None, (score[f"reason_{rank}"] for rank in (1, 2, 3))))
    return {
        "outcome": {"text": study.outcome.label},
        "probabilityDecimal": round(100 * score["risk"], 4),
        "qualitativeRisk": {"text": score["band"]},
        "whenPeriod": {"start": start.isoformat(), "end": end.isoformat()},
    } | ({"rationale": reasons} if reasons else {})
