"""A model on its way to another workspace: a zip of its own `model.json`, and `about.json`.

Such a file is a stranger's. Its size, definitions and contents are checked before it is built.
"""

import base64
import hashlib
import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError, describe
from cad_tasks.models.model import Model
from cad_tasks.models.store import MEMBER, PROBES, ModelFile, checked, with_probes
from cad_tasks.study.checks import find_mistakes
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import rows_of_matrix

ABOUT = "about.json"
# Packed or unpacked. A blend takes about a megabyte.
MAX_BYTES = 250_000_000
# The fitted forms that keep training rows. A file's own word is not taken for it.
KEEPERS_OF_ROWS = {"KNeighborsClassifier", "NearestNeighbors", "KDTree", "SVC"}
# Parts of a definition that are about one hospital's feeds and people, and bear on no score.
LOCAL_KEYS = ("expectations", "card")
HOLDS_PATIENTS = "it holds its training patients’ values"


@dataclass(frozen=True)
class Export:
    model: Model
    # JSON, whose meaning is the caller's business.
    about: str
    # The same for any export of the same model.
    digest: str


def write_export(model: Model, about: str, path: Path) -> None:
    document = json.dumps(_screened(with_probes(model).model_dump_json())).encode()
    if len(document) + len(about) > MAX_BYTES:
        raise CadriskError(_too_large())
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MEMBER), document, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(ABOUT), about, zipfile.ZIP_DEFLATED)


def read_export(path: Path) -> Export:
    """Raises with a clause that says what is wrong."""
    try:
        return _read(path)
    except (zipfile.BadZipFile, KeyError):
        raise CadriskError("it is not a whole file from `cadrisk models export`") from None
    except CadriskError:
        raise
    except Exception as error:  # A stranger's file may fail in any way.
        raise CadriskError(f"it is damaged, or from a newer cadrisk ({describe(error)})") from None


def _read(path: Path) -> Export:
    if path.stat().st_size > MAX_BYTES:
        raise CadriskError(_too_large())
    with _opened(path.read_bytes()) as archive:
        document, about = _screened(archive.read(MEMBER)), archive.read(ABOUT)
    file = ModelFile.model_validate(document)
    study, (n_probes, n_inputs) = file.model.study, file.probes.shape
    if (n_probes, n_inputs, n_inputs) != (PROBES, len(study.predictors), len(file.model.ranges)):
        raise CadriskError("its model does not fit its own definition")
    model = checked(file)
    risks = model.score(rows_of_matrix(study, file.probes))["risk"].to_numpy()
    if not (np.any if study.starts_from_score else np.all)(np.isfinite(risks)):
        raise CadriskError("its risks are not numbers")
    digest = hashlib.sha256(about + file.probe_risks.astype(np.float32).tobytes()).hexdigest()
    return Export(model, about.decode(), digest)


def _opened(content: bytes) -> zipfile.ZipFile:
    """`zipfile` reads no more of a member than its declared size."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise CadriskError(_too_large())
    return archive


def _screened(text: str | bytes) -> Any:
    """A model's JSON, with every definition and pipeline in it checked, however deep it lies."""

    def screen(part: dict[str, Any]) -> dict[str, Any]:
        if isinstance(part.get("study"), dict) and "outcome" in part["study"]:
            part["study"] = {k: v for k, v in part["study"].items() if k not in LOCAL_KEYS}
            if mistakes := find_mistakes(Study.model_validate(part["study"])):
                raise CadriskError(f"its definition has a mistake: {mistakes[0].rstrip('.')}")
        if part.get("kind") == "pipeline" and _classes_in(part["pipeline"]) & KEEPERS_OF_ROWS:
            raise CadriskError(HOLDS_PATIENTS)
        return part

    return json.loads(text, object_hook=screen)


def _classes_in(pipeline: str) -> set[str]:
    """From skops's schema, so nothing is built."""
    names: set[Any] = set()
    with _opened(base64.b64decode(pipeline)) as archive:
        json.loads(archive.read("schema.json"), object_hook=lambda o: names.add(o.get("__class__")))
    return names


def _too_large() -> str:
    return f"it is over the limit of {MAX_BYTES // 1_000_000} MB, packed or unpacked"
