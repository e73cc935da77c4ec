"""Commands that make a workspace, run its flows, or serve their schedule."""

import importlib
import itertools
import shlex
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from cad_tasks.core.errors import UsageError
from cad_tasks.core.progress import to_standard_error
from cad_tasks.core.workspace import Workspace

from .options import HERE, Folder, OneStudy, workspace_with


def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A new folder. By default, cadrisk-demo.")
    ] = None,
    workspace: Annotated[Path | None, typer.Option(metavar="DIR", help="The same as DIR.")] = None,
) -> None:
    """Play three nights on synthetic patients, and say where to look."""
    from cad_tasks.admin.init import make_workspace

    root = folder or workspace or _unused("cadrisk-demo")
    if root.exists() and any(root.iterdir()):
        raise UsageError(f"{root} is not empty. Give the demo a new folder, or delete that one.")
    place = make_workspace(root)
    _connect(place, "nightly")
    from cad_tasks.demo import play

    from ..nightly import nightly

    today = datetime.now().astimezone().date()
    for number, story in enumerate(play.deliveries(place, today), start=1):
        print(f"\nNight {number}: {story}", flush=True)
        nightly(str(place.root), learners=",".join(play.LEARNERS))
    where = f"--workspace {shlex.quote(str(root))}"
    print(
        f"\n{play.improvement(place)}",
        "\nEvery patient here is synthetic. Now look at:",
        f"  {place.reports / 'index.html'}, which leads to each night's report",
        f"  {place.reports / play.STUDY / 'latest.pdf'}",
        f"  {place.reports / play.GUIDELINE_STUDY / 'run-1' / 'report.pdf'}, a first night",
        f"  cadrisk status {where}",
        f"  cadrisk sql 'SELECT patient_id, risk, reason_1 FROM latest_scores LIMIT 5' {where}",
        f"  cadrisk explain {play.a_scored_patient()} --study {play.STUDY} {where}",
        sep="\n",
    )


def init(
    folder: Annotated[Path | None, typer.Argument(metavar="DIR")] = None, workspace: Folder = HERE
) -> None:
    """Make a workspace, with inbox folders for the built-in studies."""
    from cad_tasks.admin.init import make_workspace

    place = make_workspace(folder or workspace)
    print(
        f"{place.root} is a workspace. Put patients with outcomes in inbox/STUDY/training, and",
        "patients to score in inbox/STUDY/scoring. Then:",
        f"  cadrisk run --workspace {shlex.quote(str(place.root))}",
        sep="\n",
    )


def run(
    study: OneStudy = None,
    learners: Annotated[
        str,
        typer.Option(
            metavar="A,B", show_default=False, help="Cross-validate only these and blend."
        ),
    ] = "",
    retrain: Annotated[
        bool, typer.Option("--retrain", help="Cross-validate and refit even if nothing changed.")
    ] = False,
    workspace: Folder = HERE,
) -> None:
    """Run the nightly flow now."""
    place = workspace_with(workspace, study)
    if learners:
        from cad_tasks.pipeline.training import learners_listed

        learners_listed(learners)  # A misspelt name should not wait for a server to start.
    _connect(place, "nightly")
    from ..nightly import nightly

    nightly(str(place.root), study, learners, retrain)


def replicate(
    data: Annotated[
        Path, typer.Option(metavar="DIR", exists=True, file_okay=False, help="The public cohorts.")
    ],
    papers: Annotated[
        list[str] | None, typer.Argument(metavar="[PAPER]...", help="By default, all five.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="One seed and small searches.")] = False,
    workspace: Folder = HERE,
) -> None:
    """Rerun the papers on the public cohorts, as published and leak-free."""
    place = Workspace.existing(workspace)
    _connect(place, "replicate")
    from ..replicate import replicate as replicate_flow

    replicate_flow(str(data.resolve()), ",".join(papers or []), quick, str(place.root))


def serve(workspace: Folder = HERE) -> None:
    """Run the schedule: a Prefect server and a worker, with the deployments applied."""
    from ..server.serve import serve as serve_workspace

    place = Workspace.existing(workspace)

    def ready(variables: dict[str, str]) -> None:
        address = variables["PREFECT_API_URL"].removesuffix("/api")
        print(
            f"The schedule is running. Prefect's UI: {address}",
            "It asks for the PREFECT_API_AUTH_STRING, which the next command sets.",
            "To use the prefect command from another shell:",
            f'  eval "$(cadrisk env --workspace {shlex.quote(str(place.root))})"',
            "  prefect deployment run cad-nightly/scheduled",
            sep="\n",
            flush=True,
        )

    serve_workspace(place, to_standard_error, ready)


def env(workspace: Folder = HERE) -> None:
    """Print shell exports that point the prefect command at the running server."""
    from ..server.address import running_variables

    for name, value in running_variables(Workspace.existing(workspace)).items():
        print(f"export {name}={shlex.quote(value)}")


def _unused(name: str) -> Path:
    candidates = (Path(f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
    return next(path for path in candidates if not path.exists())


def _connect(workspace: Workspace, flow_module: str) -> None:
    """Importing a flow takes seconds, and so does starting a server, so they overlap."""
    from ..server.local import connect

    connect(
        workspace,
        to_standard_error,
        lambda: importlib.import_module(f"..{flow_module}", __package__),
    )
