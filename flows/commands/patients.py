"""Commands about particular patients. Their values are shown to the person who asked, alone."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cad_tasks.core.escaping import printable
from cad_tasks.core.formats import capital, counted
from cad_tasks.core.progress import to_standard_error
from cad_tasks.core.workspace import Role, Workspace

from .options import HERE, Folder, InputFile, Reason, StudyName, workspace_with, writing

PatientId = Annotated[str, typer.Argument(help="As text: 007 is not 7.")]


def check(
    file: InputFile,
    study: StudyName,
    role: Annotated[
        Role | None, typer.Option(help="By default, told from the file's folder or its columns.")
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Say what loading a file would do. Stores nothing."""
    from cad_tasks.admin.check import check_file

    from .patient_views import print_check

    result = check_file(Workspace(workspace), study, role, file, to_standard_error)
    print_check(result)
    if result.file.status == "refused":
        raise typer.Exit(1)


def score(
    file: InputFile,
    study: StudyName,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=".csv, .xlsx, .parquet or .ndjson. By default, printed."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add every predictor's effect, in log-odds.")
    ] = False,
    model: Annotated[
        int | None, typer.Option(metavar="ID", help="Try this model, and store nothing.")
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Load, score and record one file now."""
    from cad_tasks.admin.status import verdict_line
    from cad_tasks.pipeline.on_demand import export_results, results_of, score_file
    from cad_tasks.report import export

    place = workspace_with(workspace, study)
    if out:
        export.check_destination(out, source=file)
    if model is not None:
        from cad_tasks.admin.snapshot import catch_up
        from cad_tasks.pipeline.trial import try_model

        catch_up(place)
        try_model(place, study, model, file, out or sys.stdout.buffer, explain, to_standard_error)
        return
    with writing(workspace, "score") as run:
        scored = score_file(run, study, file)
    to_standard_error(verdict_line(place, study))
    if out:
        export_results(scored, place, explain, out)
    else:
        export.write_csv(results_of(scored, place, explain), sys.stdout.buffer)


def rescore(study: StudyName, workspace: Folder = HERE) -> None:
    """Bring every patient's latest visit up to the champion."""
    from cad_tasks.pipeline.on_demand import rescore_study

    with writing(workspace, "rescore", study) as run:
        print(rescore_study(run, study))


def explain(patient_id: PatientId, study: StudyName, workspace: Folder = HERE) -> None:
    """Show one patient's visits: inputs, source row, model, risk and every effect."""
    from cad_tasks.admin.explain import explain_patient

    from .patient_views import print_visits

    print_visits(*explain_patient(workspace_with(workspace, study), study, patient_id))


def forget(
    patient_id: PatientId,
    centre: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose id it is, if several centres use it.")
    ] = None,
    reason: Reason = "",
    workspace: Folder = HERE,
) -> None:
    """Erase a patient from every study, and keep later files from loading them again."""
    from cad_tasks.admin.forget import forget_patient
    from cad_tasks.pipeline.systems import update_destinations

    with writing(workspace, "forget") as run:
        erasure = forget_patient(run, patient_id, centre, reason)
        behind = update_destinations(run)
    print(
        f"Erased {counted(erasure.n_rows, 'row')}. The next run trains without them."
        if erasure.n_rows
        else "No stored row has that id. Ids are text, so leading zeros and case count."
    )
    print("Rows with that id will not be loaded again.", *map(printable, behind), sep="\n")
    for other_id in map(printable, erasure.doubtful_ids):
        print(
            f"The id {other_id} is linked to this patient, but may be another's, so its rows were "
            f"left. If it is the same person, run `cadrisk forget {other_id}` too."
        )
    for heading, paths in (
        (
            "These inbox files still hold the patient, as cadrisk never changes them",
            erasure.inbox_files,
        ),
        ("These copies of worklists still hold the patient", erasure.worklist_copies),
        ("These files could not be read, and may hold the patient", erasure.unchecked_files),
        ("These backups, and any of your own, may still hold the patient", erasure.backups),
    ):
        if paths:
            print(f"{heading}:", *(f"  {printable(str(path))}" for path in paths), sep="\n")


def validate(
    file: InputFile,
    study: StudyName,
    model: Annotated[
        str | None,
        typer.Option(metavar="ID", help="A model, or `equation`. By default, the champion."),
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Judge a model on a file with outcomes. Learns nothing from it, and stores no patient."""
    from cad_tasks.admin.validate import validate_file
    from cad_tasks.report.validation import conclusions, doubts

    with writing(workspace, "validate", study) as run:
        validation, report = validate_file(run, study, file, model)
    lines = (
        f"{capital(validation.subject)}, on "
        f"{counted(validation.assessment.performance.n_rows, 'patient')}:",
        *conclusions(validation),
        *doubts(validation),
        *(f"Left out, {counted(n, 'row')}: {why}." for why, n in validation.left_out.items()),
        f"Report: {report}",
    )
    print(*map(printable, lines), sep="\n")
    if run.ledger.problems:
        raise typer.Exit(1)
