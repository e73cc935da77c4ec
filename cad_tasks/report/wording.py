"""Words that depend on the study: a future event has a risk, a present finding a probability."""

from dataclasses import dataclass

from cad_tasks.core.formats import threshold
from cad_tasks.study.definition import Study


@dataclass(frozen=True)
class Wording:
    # What a score is.
    risk: str
    # The patients who turn out to have the outcome.
    events: str
    # How common the outcome is.
    rate: str
    kind_of_model: str


FUTURE_EVENT = Wording("risk", "events", "event rate", "prognostic")
PRESENT_FINDING = Wording("probability", "cases", "prevalence", "diagnostic")


def wording(study: Study) -> Wording:
    return FUTURE_EVENT if study.outcome.horizon_years else PRESENT_FINDING


def band_ranges(study: Study) -> dict[str, str]:
    """Each band's edges in words, which say on which side an edge itself falls."""
    ranges, start = {}, ""
    for band in study.risk_bands:
        edge = band.below or band.up_to
        if edge is None:
            ranges[band.name] = start if start.startswith("over") else f"{start or '0%'} or more"
            continue
        mark = threshold(edge)
        if start:
            ranges[band.name] = f"{start} to {'under ' if band.below else ''}{mark}"
        else:
            ranges[band.name] = f"{'under' if band.below else 'up to'} {mark}"
        start = mark if band.below else f"over {mark}"
    return ranges


def learner_label(name: str, smote: bool = False) -> str:
    # The registry brings scikit-learn with it, which a verdict alone does not need.
    from cad_tasks.models.learners.registry import LEARNERS

    label = LEARNERS[name].label if name in LEARNERS else name
    return f"{label}, with SMOTE" if smote else label
