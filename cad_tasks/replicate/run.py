"""Reruns the papers on whichever of their cohorts a folder holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

import polars as pl

from cad_tasks.core.errors import UsageError
from cad_tasks.core.progress import Progress
from cad_tasks.core.workers.pool import Failure, Workers
from cad_tasks.evaluate.cohort.description import CohortDescription, describe_cohort
from cad_tasks.replicate.cache import run_once
from cad_tasks.replicate.cohorts import Rows
from cad_tasks.replicate.comparison import figures_frame
from cad_tasks.replicate.declarations import choose_papers
from cad_tasks.replicate.downloads import AbsentError, read_source
from cad_tasks.replicate.exhibits import SEED, Summary, summarise
from cad_tasks.replicate.paper import Paper
from cad_tasks.replicate.rerun import Performance, Rerun
from cad_tasks.replicate.results import Attempt, CohortSize, PaperResult
from cad_tasks.study.catalogue import load_study

Name = TypeVar("Name")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Replication:
    results: tuple[PaperResult, ...]
    # For each cohort that was not found, a line that says where to get it.
    absent: tuple[str, ...]
    is_quick: bool
    finished_at: datetime

    @property
    def figures(self) -> pl.DataFrame:
        """In `FIGURES_SCHEMA`."""
        return figures_frame(self.results, self.is_quick)

    @property
    def problems(self) -> tuple[str, ...]:
        """The reruns that failed. Their figures are missing, and a later run tries them again."""
        return tuple(problem for result in self.results for problem in result.problems)


def replicate(
    papers: Sequence[str],
    data_folder: Path,
    cache_folder: Path,
    quick: bool,
    workers: Workers,
    progress: Progress,
) -> Replication:
    """Rerun the named papers, or all five if none is named."""
    chosen = choose_papers(papers)
    if not data_folder.is_dir():
        raise UsageError(f"{data_folder} is not a folder. Give the one that holds the cohorts.")
    if quick:
        progress("Quick run: one seed and small searches, so there is no spread to judge by.")

    typed, absent = {}, []
    for source in dict.fromkeys(cohort.source for paper in chosen for cohort in paper.cohorts):
        try:
            typed[source.name] = read_source(source, data_folder)
            progress(f"{source.title}: {typed[source.name].height:,} patients")
        except AbsentError as error:
            absent.append(str(error))

    cache = cache_folder / ("quick" if quick else "full")
    results = [rerun_paper(paper, typed, cache, quick, workers, progress) for paper in chosen]
    return Replication(tuple(results), tuple(absent), quick, datetime.now().astimezone())


def rerun_paper(
    paper: Paper,
    typed: Mapping[str, pl.DataFrame],
    cache: Path,
    quick: bool,
    workers: Workers,
    progress: Progress,
) -> PaperResult:
    """`typed` holds the rows of each source that was found, by its name."""

    def tell(message: str) -> None:
        progress(f"{paper.name}: {message}")

    rows = {each.name: each.rows(typed[each.name]) for each in paper.cohorts if each.name in typed}
    views = {
        exhibit: partial(summarise, exhibit.steps, exhibit.view, rows[exhibit.cohort.name])
        for exhibit in paper.exhibits
        if exhibit.cohort.name in rows
    }
    attempts = run_once(_reruns(paper, rows, quick), dict[str, Performance], cache, workers, tell)
    summaries = run_once(views, Summary, cache, workers, tell)
    return PaperResult(
        paper=paper,
        sizes={
            name: CohortSize(typed[name].height, len(used.y), int(used.y.sum()))
            for name, used in rows.items()
        },
        attempts=_succeeded(attempts),
        summaries=_succeeded(summaries),
        description=_description(paper, typed),
        problems=tuple(
            f"{paper.name}: {name}: {result.problem}"
            for name, result in [*attempts.items(), *summaries.items()]
            if isinstance(result, Failure)
        ),
    )


def _reruns(paper: Paper, rows: Mapping[str, Rows], quick: bool) -> dict[Attempt, Rerun]:
    """The seeds count up from 0, so none can be picked for its result."""
    return {
        Attempt(experiment, protocol, seed): Rerun(
            (experiment.method.quick() if quick else experiment.method).under(protocol),
            rows[experiment.cohort.name],
            seed,
        )
        for seed in range(1 if quick else paper.n_seeds)
        for experiment in paper.experiments
        if experiment.cohort.name in rows
        for protocol in experiment.protocols
    }


def _description(paper: Paper, typed: Mapping[str, pl.DataFrame]) -> CohortDescription | None:
    cohort = paper.cohorts[0]
    if not paper.views or cohort.name not in typed:
        return None
    return describe_cohort(
        load_study(cohort.source.study), cohort.patients(typed[cohort.name]), SEED
    )


def _succeeded(results: Mapping[Name, Result | Failure]) -> dict[Name, Result]:
    return {name: result for name, result in results.items() if not isinstance(result, Failure)}
