"""Runs the champion and its peers on the same splits, and compares them in Markdown."""

import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.risks.cohorts import Split
from benchmarks.risks.peers import PEERS, Result, run_peer
from cad_tasks.core.arrays import Floats
from cad_tasks.evaluate.metrics import log_losses, mean_interval
from cad_tasks.models.learners.registry import BLEND, LEARNERS
from cad_tasks.models.logistic import risk_of
from cad_tasks.study.frames import feature_matrix
from cad_tasks.study.outcomes import Outcomes


def run_champion(split: Split) -> Result:
    study, started = split.study, time.process_time()
    matrix, outcomes = feature_matrix(study, split.train), Outcomes.of(study, split.train)
    scorer = LEARNERS[BLEND].fit(study, matrix, outcomes, seed=0)
    seconds = time.process_time() - started
    return Result(risk_of(scorer.log_odds(feature_matrix(study, split.test))), seconds)


def comparison(splits: list[Split], peers: list[str], cache: Path) -> str:
    """A row for each cohort, pooled over its splits."""
    champion = list(map(run_champion, splits))
    others = [run_peer(peer, splits, cache) for peer in peers]
    rows = []
    for cohort in dict.fromkeys(split.cohort for split in splits):
        own = [number for number, split in enumerate(splits) if split.cohort == cohort]
        outcomes = Outcomes.of(splits[own[0]].study, pl.concat(splits[at].test for at in own))
        ours, *theirs = (
            np.concatenate([results[at].risks for at in own]) for results in (champion, *others)
        )
        rows.append(
            [
                cohort,
                f"{np.mean([champion[at].seconds for at in own]):.1f}",
                f"{outcomes.incidence / ours.mean():.2f}",
                f"{losses(outcomes, ours).mean():.4f}",
                *(against(losses(outcomes, ours), losses(outcomes, risks)) for risks in theirs),
            ]
        )
    labels = [PEERS[peer].label for peer in peers]
    return markdown(["Cohort", "Fit, CPU s", "O/E", "cadrisk", *labels], rows)


def losses(outcomes: Outcomes, risks: Floats) -> Floats:
    return outcomes.weights * log_losses(outcomes.event, risks)


def against(ours: Floats, theirs: Floats) -> str:
    """A peer's log loss, and ours less theirs with the half-width of its paired 95% interval."""
    difference, low, high = mean_interval(ours - theirs)
    verdict = "**win**" if high < 0 else "**loss**" if low > 0 else "tie"
    return f"{theirs.mean():.4f}: {verdict}, {difference:+.4f} ± {high - difference:.4f}"


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
