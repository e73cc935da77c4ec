"""How `check` and `explain` lay out what they found."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import polars as pl

from cad_tasks.core.escaping import printable
from cad_tasks.core.formats import signed
from cad_tasks.monitor.verdict import WORDS

from .printing import print_table

if TYPE_CHECKING:
    from cad_tasks.admin.check import Check
    from cad_tasks.admin.explain import Visit

_ENDINGS = {"event": "the outcome has been reported", "died": "the patient has died"}


def print_check(check: Check) -> None:
    file, known = check.file, check.known
    article = "an" if file.role == "outcomes" else "a"
    as_what = f"As {article} {file.role} file of `{file.study}`, it would be"
    if file.status == "refused":
        lines = [f"{as_what} refused: {file.problem}"]
    else:
        lines = [f"{as_what} loaded. {file.counts}.", *file.notes]
        if check.flow is None:
            lines += [f"{n:,} excluded: {reason}." for reason, n in check.exclusions.items()]
        else:
            lines += ["Were it the only training file:", *map(_flow_line, check.flow.to_dicts())]
        if file.extra_columns:
            lines.append(f"Columns that are not used: {', '.join(file.extra_columns)}.")
    if known:
        lines.append(f"{known.title} has the same content, so a run would pass over this one.")
    print(*map(printable, lines), sep="\n")
    if not check.problems.is_empty():
        print()
        print_table(check.problems.columns, check.problems.iter_rows())
        if (n_shown := check.problems["row_number"].n_unique()) < file.rows_quarantined:
            print(f"These are the first {n_shown:,} of the rows that would be quarantined.")


def _flow_line(step: dict[str, Any]) -> str:
    years = f" ({step['person_years']:,.0f} person-years)" if step["person_years"] else ""
    return f"{step['n_rows']:>9,} {'used: ' * step['is_used']}{step['reason']}{years}."


def print_visits(visits: list[Visit], set_aside: pl.DataFrame) -> None:
    for visit in visits:
        print(*map(printable, _heading(visit)), "", sep="\n")
        _print_inputs(visit)
        print()
    if not set_aside.is_empty():
        print("Quarantined or excluded, and so not scored:\n")
        print_table(set_aside.columns, set_aside.iter_rows())


def _heading(visit: Visit) -> list[str]:
    score = visit.score
    withdrawn = ", withdrawn" if score["file_status"] == "withdrawn" else ""
    clinical = (
        score["clinical_note"]
        if score["clinical_risk"] is None
        else f"{score['clinical_risk']:.1%}"
    )
    source = f"{score['file_name']} (file {score['file_id']}{withdrawn})"
    low, high = score["risk_low"], score["risk_high"]
    interval = "" if low is None else f" (95% interval {low:.1%} to {high:.1%})"
    lines = {
        "Patient": score["patient_id"],
        "Centre": score["centre"],
        "Examined": score["examined_on"],
        "Source": f"{source}, row {score['row_number']}",
        "Model": f"{score['model_id']} ({visit.learner.replace('blend', 'the standard method')})",
        "Scored": f"{score['scored_at']:%Y-%m-%d %H:%M} UTC",
        "Risk": f"{score['risk']:.1%} of {visit.study.outcome.label}{interval}, {score['band']}",
        **_changes(visit),
        "Verdict": _verdict(score),
        "Outcome": _ENDINGS.get(score["outcome"]),
        "Caution": score["caution"],
        "Clinical score": clinical,
        "Reasons": "; ".join(filter(None, (score[f"reason_{rank}"] for rank in (1, 2, 3)))),
        "Unusual inputs": score["unusual_inputs"],
    }
    return [f"{label}: {text}" for label, text in lines.items() if text]


def _verdict(score: dict[str, Any]) -> str:
    if not score["is_in_force"]:
        return "None, as this score is no longer in force"
    stale = ". A newer row of this patient's could not be scored" if score["is_stale"] else ""
    return WORDS[score["verdict"]] + stale


def _changes(visit: Visit) -> dict[str, str]:
    if (change := visit.change) is None:
        return {}
    before, columns = change.score, visit.study.columns
    points = signed(100 * (visit.score["risk"] - before["risk"]), 1)
    since = f"{points} points, from {before['risk']:.1%} ({before['band']})"
    if before["examined_on"]:
        since += f" on {before['examined_on']}"
    if before["model_id"] != visit.score["model_id"]:
        since += f". Model {before['model_id']} gave that score"
    if change.risk_by_this_model is not None:
        since += f", and this one would have given {change.risk_by_this_model:.1%}"
    inputs = (
        f"{columns[name].label} from {_value(old, columns[name].unit)} "
        f"to {_value(visit.inputs[name], columns[name].unit)}"
        for name, old in change.inputs.items()
    )
    return {"Since the last visit": since, "What changed": "; ".join(inputs) or "no input"}


def _print_inputs(visit: Visit) -> None:
    effects = {} if isinstance(visit.effects, str) else visit.effects
    rows = [
        (name, _value(visit.inputs[name], column.unit), effects.get(f"effect_{name}"))
        for name, column in visit.study.columns.items()
    ]
    rows.sort(key=lambda row: -abs(row[2] or 0))
    if effects:
        whose = "reference" if visit.study.starts_from_score else "average"
        rows.append((f"base: the {whose} patient", "", effects["effect_base"]))
    print_table(("input", "value", "effect in log-odds"), rows)
    if not effects:
        print(f"The effects cannot be worked out any more. {visit.effects}")
    else:
        print("An effect above 0 goes with higher risk. It is not what a treatment would do.")


def _value(value: object, unit: str) -> str:
    if isinstance(value, float):
        return f"{value:.12g} {unit}".rstrip()
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "missing" if value is None else str(value)
