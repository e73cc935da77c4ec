"""The benchmark's two tables, in Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.risks.peers import Result
from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.evaluate.metrics import log_losses, mean_interval

LABELS = {
    "autogluon": "AutoGluon",
    "pycaret": "PyCaret",
    "logistic_regression": "Logistic regression",
}


@dataclass(frozen=True)
class Contest:
    """One cohort's held-out outcomes, and each contestant's results, split by split."""

    cohort: str
    outcomes: Flags
    champion: Sequence[Result]
    peers: dict[str, Sequence[Result | None]]


def log_loss_table(contests: list[Contest]) -> str:
    rows = []
    for contest in contests:
        ours = _losses(contest, contest.champion)
        theirs = [_against(contest, ours, contest.peers[peer]) for peer in LABELS]
        rows.append([contest.cohort, f"{ours.mean():.4f}", *theirs])
    return _markdown(["Cohort", "cadrisk", *LABELS.values()], rows)


def cpu_table(contests: list[Contest]) -> str:
    rows = []
    for contest in contests:
        ours = np.mean([result.seconds for result in contest.champion])
        cells = [contest.cohort, f"{ours:.2f}"]
        for peer in ("autogluon", "pycaret"):
            seconds = [result.seconds for result in contest.peers[peer] if result]
            theirs = np.mean(seconds) if seconds else None
            cells.append(f"{theirs:.1f} ({theirs / ours:.0f}×)" if theirs else "crashed")
        rows.append(cells)
    return _markdown(["Cohort", "Blend's fit", "AutoGluon", "PyCaret"], rows)


def _losses(contest: Contest, results: Sequence[Result]) -> Floats:
    return log_losses(contest.outcomes, np.concatenate([result.risks for result in results]))


def _against(contest: Contest, ours: Floats, results: Sequence[Result | None]) -> str:
    """A peer's log loss, and ours less theirs with its interval, paired by patient."""
    finished = [result for result in results if result]
    if len(finished) < len(results):
        return f"crashed on {len(results) - len(finished)} of {len(results)}"
    theirs = _losses(contest, finished)
    difference, low, high = mean_interval(ours - theirs)
    verdict = "**win**" if high < 0 else "**loss**" if low > 0 else "tie"
    return f"{theirs.mean():.4f}: {verdict}, {difference:+.4f} ({low:+.4f} to {high:+.4f})"


def _markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
