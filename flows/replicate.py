"""Reruns the papers on demand."""

import polars as pl
from prefect import flow

from cad_tasks.core.errors import CadriskError, redacted_errors
from cad_tasks.core.settings import read_settings
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.core.workspace import Workspace
from cad_tasks.replicate import run as rerunning
from cad_tasks.replicate.report import write_replication_report
from cad_tasks.warehouse.trainings import replace_replications

from .steps import (
    as_task,
    current_run,
    failure_recorded,
    flow_progress,
    open_flow_run,
    summarise,
    workspace_of,
)


@flow(name="cad-replicate", persist_result=False)
def replicate(
    data: str = "data", papers: str = "", quick: bool = False, workspace: str | None = None
) -> None:
    """Rerun the papers on the public cohorts, as published and leak-free.

    Args:
        data: The folder of cohorts, on the worker's machine. A relative path starts at the
            workspace.
        papers: Names with commas between them. By default, all five.
        quick: One seed and small searches.
        workspace: The workspace's folder. By default, the worker's CADRISK_WORKSPACE.
    """
    with redacted_errors():
        place = workspace_of(workspace)
        report = place.reports / "replication"
        # The reruns take long and touch no table, so a night need not wait for them.
        replication = rerun_the_papers(place, papers.replace(",", " ").split(), data, quick)
        with open_flow_run(place, "replicate") as run:
            for problem in (*replication.absent, *replication.problems):
                run.add_problem(None, problem)
            with failure_recorded(None, "run", "store the figures"):
                store_the_figures(replication)
            with failure_recorded(None, "run", "write the report"):
                as_task(write_replication_report)(replication, report)
        headlines = replication.figures.filter("is_headline", metric="accuracy").select(
            "paper", "cohort", "protocol", "metric", "published", pl.col("measured").round(3)
        )
        summarise("replication", headlines.to_dicts())
        for headline in headlines.iter_rows():
            print("{} on {}, {}: {} published {}, measured {}".format(*headline))
        print(f"Report: {report / 'latest.html'}")
        if run.ledger.problems:
            raise CadriskError("\n".join(run.ledger.problems))


@as_task
def rerun_the_papers(
    workspace: Workspace, papers: list[str], data: str, quick: bool
) -> rerunning.Replication:
    with open_workers(read_settings(workspace.settings).compute) as workers:
        folders = workspace.root / data, workspace.reruns
        return rerunning.replicate(papers, *folders, quick, workers, flow_progress())


@as_task
def store_the_figures(replication: rerunning.Replication) -> None:
    replace_replications(current_run().db, replication.figures)
