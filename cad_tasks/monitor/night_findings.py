"""What only a night can find. Each of these stands until a later night finds otherwise."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from cad_tasks.core.formats import counted, listed, sentence
from cad_tasks.monitor.verdict import Finding, Severity

if TYPE_CHECKING:
    from cad_tasks.monitor.records import Observed

Stage = Literal["definition", "source", "load", "train", "score", "monitor", "destination", "run"]

FAILURE_KINDS = tuple(f"{stage}_failed" for stage in get_args(Stage))
SLIP, STRAYS = "calibration_slip", "unread_files"
# A champion with a smaller share of the known outcomes cannot be what made calibration slip.
MIN_OWN_SHARE = 0.10


@dataclass(frozen=True)
class Failure:
    """Something that went wrong, in the words of `errors.describe`."""

    # `run` stands for whatever stopped the night outside the other stages.
    stage: Stage
    problem: str


def failed_stages(failures: Sequence[Failure], run_id: int, has_scored: bool) -> Iterator[Finding]:
    stages: dict[Stage, tuple[Severity, str]] = {
        "definition": ("do_not_use", "The study’s definition could not be read"),
        "run": ("do_not_use", "The run failed"),
        "score": ("do_not_use", "Scoring failed"),
        "load": ("caution" if has_scored else "do_not_use", "Loading failed"),
        "source": ("caution", "A source could not be read"),
        "train": ("caution", "Training failed"),
        "monitor": ("caution", "Monitoring failed"),
        "destination": ("caution", "A destination could not be written"),
    }
    for stage, (severity, what) in stages.items():
        if problems := [failure.problem for failure in failures if failure.stage == stage]:
            times = f" {len(problems):,} times, first with" if len(problems) > 1 else ""
            message = sentence(f"{what}{times}: {problems[0]}")
            advice = "Put the cause right, then run `cadrisk run` again."
            # The scores here are sound, and must not reach the destination marked otherwise.
            touched: list[int] | None = [] if stage == "destination" else None
            yield Finding(
                f"{stage}_failed",
                severity,
                message,
                advice,
                occasion=run_id,
                touched_file_ids=touched,
            )


def slipped_calibration(observed: Observed | None, champion_id: int | None) -> Iterator[Finding]:
    if observed is None or observed.calibration_slip is None:
        return
    own = {champion_id, *observed.same_equation_ids}
    n_own = sum(model.performance.n_rows for model in observed.models if model.model_id in own)
    severity: Severity = "do_not_use"
    advice = "If they are right, retrain on recent patients."
    if champion_id and n_own < MIN_OWN_SHARE * observed.n_known:
        severity = "caution"
        advice = "Those were mostly earlier models’ scores, so watch how the new model does."
    advice = f"Check how outcomes are recorded. {advice}"
    yield Finding(SLIP, severity, observed.calibration_slip, advice, model_id=champion_id)


def unread_files(folders: Sequence[str]) -> Iterator[Finding]:
    """`folders` has that of each file. The files' own names may be patients'."""
    if folders:
        places = listed((f"`{folder}`" for folder in dict.fromkeys(folders)), 2)
        yield Finding(
            STRAYS,
            "caution",
            f"No night reads {counted(len(folders), 'file')} in {places}.",
            "`cadrisk status` names them. Move them to `training`, `scoring` or `outcomes`, or out "
            "of the inbox.",
            occasion=len(folders),
        )


def unmatched_codes(columns: Sequence[str]) -> Iterator[Finding]:
    """In a cohort built from records, a patient with no record of a condition has not got it."""
    if columns:
        names = listed(f"`{column}`" for column in columns)
        yield Finding(
            "unmatched_codes",
            "caution",
            f"No record matched the code lists of {names}, so the cohort may look too healthy.",
            "Add the hospital’s codes to `codes.toml`, or acknowledge this if nobody has them.",
            occasion=len(columns),
        )
