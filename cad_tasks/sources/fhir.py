"""The FHIR adapter: a folder of NDJSON files, as a bulk export of R4 leaves it."""

import json
from datetime import date
from pathlib import Path

import polars as pl

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.formats import counted
from cad_tasks.sources.staging import Staging, as_pattern, reading

_TEXT = "VARCHAR"
_CONCEPT = {"coding": [{"system": _TEXT, "code": _TEXT, "display": _TEXT}], "text": _TEXT}
_QUANTITY = {"value": "DOUBLE", "comparator": _TEXT, "code": _TEXT, "unit": _TEXT}
_RESULT = {"code": _CONCEPT, "valueQuantity": _QUANTITY, "valueCodeableConcept": _CONCEPT}
_PERIOD = {"start": _TEXT, "end": _TEXT}
_IDENTIFIER = {"system": _TEXT, "value": _TEXT}
# The fields that are read, of whichever resources have them. No name or address is among them.
_FIELDS = {
    **dict.fromkeys(("resourceType", "id", "status", "gender", "birthDate", "issued"), _TEXT),
    **dict.fromkeys(("deceasedDateTime", "effectiveDateTime", "effectiveInstant"), _TEXT),
    **dict.fromkeys(("performedDateTime", "onsetDateTime", "recordedDate"), _TEXT),
    **dict.fromkeys(("authoredOn", "dateAsserted"), _TEXT),
    **dict.fromkeys(("deceasedBoolean", "doNotPerform"), "BOOLEAN"),
    **dict.fromkeys(("period", "effectivePeriod", "performedPeriod", "onsetPeriod"), _PERIOD),
    **dict.fromkeys(("verificationStatus", "medicationCodeableConcept"), _CONCEPT),
    **_RESULT,
    "meta": {"lastUpdated": _TEXT},
    "component": [_RESULT],
    "identifier": [_IDENTIFIER],
    "link": [{"type": _TEXT, "other": {"reference": _TEXT}}],
    "subject": {"reference": _TEXT, "identifier": _IDENTIFIER},
    "effectiveTiming": {"event": [_TEXT]},
    "onsetAge": _QUANTITY,
    "dispenseRequest": {"validityPeriod": _PERIOD},
    "medicationReference": {"reference": _TEXT, "display": _TEXT},
    "contained": [{"id": _TEXT, "code": _CONCEPT}],
}


def load_export(staging: Staging, folder: Path, today: date) -> None:
    """Files may have any names, since each resource says what it is."""
    paths = [
        path
        for path in sorted(folder.rglob("[!.]*"))
        if path.name.lower().endswith((".ndjson", ".ndjson.gz", ".jsonl", ".jsonl.gz"))
    ]
    if not paths:
        raise CadriskError(f"{folder} has no NDJSON files, so it is no FHIR bulk export.")
    staging.put("export", pl.DataFrame({"made_on": [_exported_on(folder) or today]}))
    with reading("A line of the FHIR export", "Each must be one whole resource in JSON."):
        staging.db.execute(
            "CREATE TABLE resources AS SELECT unnest(json_transform(json, $fields)) "
            "FROM read_ndjson_objects($paths)",
            {"fields": json.dumps(_FIELDS), "paths": list(map(as_pattern, paths))},
        )
    staging.run("fhir_versions")
    staging.run("fhir")
    staging.match_lists()
    if n_lost := staging.count("events WHERE person IS NULL"):
        staging.notes.append(f"{counted(n_lost, 'resource')} named no patient of the export.")


def _exported_on(folder: Path) -> date | None:
    path = folder / "manifest.json"
    if not path.exists():
        return None
    try:
        manifest = json.loads(path.read_bytes())
        made_on = date.fromisoformat(manifest["transactionTime"][:10])
    except (ValueError, KeyError, TypeError):
        raise CadriskError(f"{path} is not a manifest with a `transactionTime`.") from None
    if "_since=" in str(manifest.get("request")):
        raise CadriskError("The export was made with `_since`, and a cohort needs whole records.")
    return made_on
