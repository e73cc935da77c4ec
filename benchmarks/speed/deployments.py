"""`prefect deployment run`, from the call to the end of the run, with `cadrisk serve` running."""

import subprocess

from benchmarks.speed import table
from benchmarks.speed.bench import CADRISK, Bench, Timing, timed
from cad_tasks.core.workspace import Workspace
from cad_tasks.flows.server.address import running_variables

PREFECT = CADRISK.with_name("prefect")


def through_prefect(bench: Bench) -> None:
    bench.start_trained()
    serve = [CADRISK, "serve", "--workspace", bench.workspace]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            server.stdout.readline()
            _run(bench, "cad-nightly/scheduled")  # The worker may still be starting.
            table.alone(
                "Deployment `cad-nightly`, nothing new", _run(bench, "cad-nightly/scheduled")
            )
            for n, study in ((100, "framingham"), (1_000_000, "framingham"), (100, "prevent")):
                parameters = f"study={study}", f"path={bench.scoring_file(n, study)}"
                ours = _run(bench, "cad-score/on-demand", *parameters)
                table.alone(f"Deployment `cad-score`, {n:,} rows of `{study}`", ours)
        finally:
            server.terminate()


def _run(bench: Bench, deployment: str, *parameters: str) -> Timing:
    options = ["--watch", "--watch-interval", "1", *(f"--param={each}" for each in parameters)]
    variables = running_variables(Workspace(bench.workspace))
    return timed(PREFECT, "--no-prompt", "deployment", "run", deployment, *options, **variables)
