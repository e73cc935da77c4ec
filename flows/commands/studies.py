"""`cadrisk study`."""

from typing import Annotated

import typer

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workspace import Workspace

from .options import HERE, Folder, InputFile, Reason, writing
from .printing import print_table

app = typer.Typer(help="List, show, draft or retire studies.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="S")]


@app.command("list")
def list_studies(workspace: Folder = HERE) -> None:
    """List the built-in studies and the workspace's own."""
    from cad_tasks.study.catalogue import definition_paths, load_study

    own = Workspace(workspace).studies
    rows = []
    for name, path in definition_paths(own).items():
        try:
            title = load_study(name, own).title
        except CadriskError as mistake:
            title = str(mistake)
        rows.append((name, "own" if path.parent == own else "built in", title))
    print_table(("study", "origin", "title"), rows)


@app.command()
def show(
    name: Name,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print its expectations instead, as JSON.")
    ] = False,
    workspace: Folder = HERE,
) -> None:
    """Print a study's data dictionary."""
    from cad_tasks.study.catalogue import definition_paths, load_study
    from cad_tasks.study.dictionary import data_dictionary

    own = Workspace(workspace).studies
    study = load_study(name, own)
    if as_json or study.expectations:
        from cad_tasks.ingest.expectations import Expectations, require_no_mistakes

        require_no_mistakes(study)
        if as_json:
            print(Expectations(study).to_json())
            return
    print(f"{study.title}\nDefined in {definition_paths(own)[name]}\n")
    dictionary = data_dictionary(study)
    print_table(dictionary.columns, dictionary.iter_rows())


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="Lower-case letters, digits and underscores.")],
    file: InputFile,
    outcome: Annotated[str, typer.Option(metavar="COLUMN", help="The outcome's header.")],
    disease: Annotated[
        str | None, typer.Option(metavar="A,B", help="The outcome's values that mean disease.")
    ] = None,
    horizon: Annotated[
        float | None,
        typer.Option(
            metavar="YEARS", min=0.001, max=100, help="Predict an event within so many years."
        ),
    ] = None,
    workspace: Folder = HERE,
) -> None:
    """Draft a definition from a training file."""
    from cad_tasks.ingest.drafting.draft import draft_definition

    place = Workspace.existing(workspace)
    draft = draft_definition(name, file, outcome, disease, horizon)
    path = place.studies / f"{name}.toml"
    if path.exists():
        raise CadriskError(f"{path} exists already. Edit it, delete it, or choose another name.")
    place.make_folders()
    path.write_text(draft, "utf-8")
    place.make_inbox(name)
    print(
        f"Drafted {path}. Read it through, then put the file in {place.inbox / name / 'training'}."
    )


@app.command()
def retire(name: Name, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Stop a study's nights, and keep its data."""
    from cad_tasks.admin import studies

    with writing(workspace, "study retire") as run:
        print(studies.retire(run, name, reason))


@app.command()
def resume(name: Name, reason: Reason = "", workspace: Folder = HERE) -> None:
    """Take up a retired study again."""
    from cad_tasks.admin import studies

    with writing(workspace, "study resume") as run:
        print(studies.resume(run, name, reason))
