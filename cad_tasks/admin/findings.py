"""An analyst's say over a finding."""

from cad_tasks.core.errors import CadriskError, UsageError
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import findings, runs


def acknowledge(run: Run, finding_id: int, reason: str) -> str:
    """Close a caution on record. It stays closed for as long as its cause lasts."""
    if not reason.strip():
        raise UsageError("Say why with --reason. It goes on record.")
    if (found := findings.open_finding(run.db, finding_id)) is None:
        raise UsageError(f"No finding {finding_id} is open. `cadrisk findings list` shows them.")
    study, finding = found
    if finding.severity != "caution":
        raise CadriskError(
            f"Only a caution can be acknowledged. Finding {finding_id} closes when its cause is "
            f"gone: {finding.advice}"
        )
    with run.db.transaction():
        findings.acknowledge(run.db, finding_id, reason)
        runs.audit(run.db, "acknowledge", study, f"Finding {finding_id}: {reason}")
    verdict = findings.verdict_of(run.db, study)
    return (
        f"Finding {finding_id} is acknowledged. The verdict on `{study}` is now: {verdict.words}."
    )
