"""What the checks behind the findings read."""

from dataclasses import dataclass, replace
from typing import Any

from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import definition_by_id
from cad_tasks.warehouse.files import FileRecord

_EVERY_ROW = """SELECT DISTINCT file_id, row_number, patient_id, centre,
    NULL::DATE AS examined_on, false AS is_bad FROM store.patients_sent"""
_FILLED_SHARE = "expect_column_proportion_of_non_null_values_to_be_between"


@dataclass(frozen=True)
class Unmended:
    file_id: int
    n_rows: int
    n_left: int
    has_ids: bool
    share_of_new_left: float = 0.0


def unmended_rows(db: Database, study: str, file_ids: list[int]) -> list[Unmended]:
    """How many of these files' patients have not come again in a file that is not one of them."""
    if not file_ids:
        return []
    missing = dict(db.rows(sql_file("queries/missing_newcomers"), study=study, ids=file_ids))
    unmended = _unmended(db, study, f"{_EVERY_ROW} WHERE file_id IN $ids", file_ids, file_ids)
    return [replace(each, share_of_new_left=missing.get(each.file_id, 0.0)) for each in unmended]


def unmended_bad_rows(db: Database, study: str, file_ids: list[int]) -> list[Unmended]:
    """The same, of the quarantined rows that no earlier file had too."""
    return _unmended(db, study, sql_file("queries/new_bad_rows"), file_ids, passed_over=[0])


def _unmended(
    db: Database, study: str, doubted: str, file_ids: list[int], passed_over: list[int]
) -> list[Unmended]:
    if not file_ids:
        return []
    query = sql_file("queries/unmended").format(doubted=doubted)
    rows = db.rows(query, study=study, ids=file_ids, passed_over=passed_over)
    return [Unmended(*row) for row in rows]


def failed_expectations(db: Database, study: str) -> dict[int, list[str]]:
    """Of each file in force. A critical one has refused its file, or been overruled."""
    query = """SELECT file_id, status, role, list(message ORDER BY results.rowid)
        FROM store.expectation_results AS results JOIN store.files USING (file_id)
        WHERE study = $study AND status <> 'refused' AND NOT success AND severity = 'warning'
        GROUP BY file_id, status, role"""
    return {
        file_id: messages
        for file_id, status, role, messages in db.rows(query, study=study)
        if status == "loaded" or _outlives_withdrawal(db, file_id, role)
    }


def _outlives_withdrawal(db: Database, file_id: int, role: str) -> bool:
    """A loaded file that repeats a withdrawn one's rows keeps them, and their scores, in force."""
    repeated = """SELECT EXISTS (FROM store.rows JOIN store.files USING (file_id)
        WHERE source_file_id = $id AND status = 'loaded')"""
    current = "SELECT EXISTS (FROM store.current_scores WHERE file_id = $id)"
    return bool(
        db.value(repeated, id=file_id) and (role != "scoring" or db.value(current, id=file_id))
    )


def refilled_share(db: Database, file: FileRecord) -> float:
    """Of the columns that it had too often bad or blank, how much of the least mended one is."""
    definition = definition_by_id(db, file.definition_id)
    failed = """SELECT column_name FROM store.expectation_results
        WHERE file_id = $id AND expectation = $type AND NOT success AND severity = 'warning'"""
    query, shares = sql_file("queries/refilled_share"), []
    for column in db.column(failed, id=file.file_id, type=_FILLED_SHARE):
        if column in definition.study.columns:
            of_column = query.format(inputs_table=definition.inputs_table, column=column)
            shares.append(
                db.value(
                    of_column, id=file.file_id, study=file.study, role=file.role, column=column
                )
            )
    return min(shares, default=1.0)


def models_in_force(db: Database, study: str) -> set[int]:
    """Those that made a score which people may act on now."""
    query = "SELECT DISTINCT model_id FROM store.current_scores WHERE study = $study"
    return set(db.column(query, study=study))


def uncorrected_scores(db: Database, study: str, file_ids: list[int]) -> set[tuple[int, int]]:
    repeated = sql_file("queries/left_as_they_were")
    query = sql_file("queries/uncorrected_scores").format(left_as_they_were=repeated)
    return set(db.rows(query, study=study, ids=file_ids))


def files_without_ids(db: Database, file_ids: list[int]) -> list[int]:
    query = """SELECT file_id FROM store.rows WHERE file_id IN $ids
        GROUP BY file_id HAVING count(patient_id) = 0"""
    return db.column(query, ids=file_ids)


def model_summaries(db: Database, study: str) -> list[dict[str, Any]]:
    """Each one's version and learner, and what `ModelFacts` needs of the bulky evidence."""
    query = """SELECT model_id, definition_id, learner, is_public, is_synthetic, auc,
            champions.study IS NOT NULL AS is_champion,
            is_pinned IS TRUE AS is_pinned,
            imported_at IS NOT NULL AS is_imported,
            (log_loss >= (evidence ->> 'prevalence_log_loss')::DOUBLE) IS TRUE AS is_uninformative,
            (evidence ->> 'is_unproven')::BOOLEAN IS TRUE AS is_unproven,
            (evidence ->> '$.follow_up.reach_years')::DOUBLE AS reach_years
        FROM store.models LEFT JOIN store.champions USING (model_id) WHERE models.study = $study"""
    return db.frame(query, study=study).to_dicts()


def tainted_models(db: Database, study: str) -> dict[int, list[int]]:
    """Each model that learnt from rows since withdrawn, with their files."""
    if not db.value("SELECT true FROM store.files WHERE status = 'withdrawn' LIMIT 1"):
        return {}
    query = """SELECT model_id, list(file_id ORDER BY file_id) FROM store.tainted_models
        WHERE study = $study GROUP BY model_id"""
    return dict(db.rows(query, study=study))


def has_scored(db: Database, study: str, run_id: int) -> bool:
    query = """SELECT EXISTS (FROM store.scores JOIN store.files USING (file_id)
        WHERE study = $study AND scores.run_id = $run_id)"""
    return bool(db.value(query, study=study, run_id=run_id))


def importance_of(db: Database, model_id: int) -> list[tuple[str, float]]:
    """Each predictor's label and share of a forest's importance, the greatest first."""
    query = """SELECT entry ->> 'label', (entry ->> 'forest')::DOUBLE FROM (
        SELECT unnest(json_extract(description, '$.importance[*]')) AS entry
        FROM store.models WHERE model_id = $id) ORDER BY 2 DESC"""
    return db.rows(query, id=model_id)
