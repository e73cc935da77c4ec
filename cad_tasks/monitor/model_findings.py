"""Doubts about a model. Each touches that model's scores, for as long as any is in force."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cad_tasks.core.formats import listed
from cad_tasks.monitor.verdict import Finding, Severity
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import score_label

# No honest model of coronary disease ranks patients this well. The future is the harder to tell.
SUSPECT_AUC_OF_AN_EVENT, SUSPECT_AUC_OF_A_FINDING = 0.95, 0.98
IMPOSSIBLE_AUC = 0.99
# Follow-up that reaches less of the horizon than this leaves much of a risk to be extrapolated.
FULL_ENOUGH = 0.75
RESCORE = "Run `cadrisk rescore --study {}` to score those patients with the model in use."

# Its kind, severity, message and advice.
Doubt = tuple[str, Severity, str, str]


@dataclass(frozen=True)
class ModelFacts:
    model_id: int
    # The version that it scores under.
    study: Study
    is_champion: bool = True
    is_pinned: bool = False
    # It is the study's starting score, which has learnt nothing.
    is_equation: bool = False
    is_imported: bool = False
    is_public: bool = False
    is_synthetic: bool = False
    auc: float | None = None
    # Its log loss is no lower than that of giving everyone the same risk.
    is_uninformative: bool = False
    # It corrects a starting point, from outcomes that do not yet show that it works.
    is_unproven: bool = False
    # How long a horizon its training patients' follow-up can bear, if it was timed.
    reach_years: float | None = None
    # The files that it learnt from, and that have since been withdrawn.
    withdrawn_file_ids: Sequence[int] = ()
    # The predictors that it leans on most. Only asked for if it is too good to be true.
    leading_predictors: Callable[[], Sequence[str]] = tuple

    @property
    def title(self) -> str:
        return "The model" if self.is_champion else "An earlier model, whose scores are in force,"


def doubts_about(model: ModelFacts, current: Study) -> list[Doubt]:
    checks = _borrowed_cohort, _unchecked, _uninformative, _too_good, _extrapolated
    doubts = [*(doubt for check in checks for doubt in check(model)), *_outdated(model, current)]
    if not model.is_champion:
        rescore = RESCORE.format(model.study.name)
        doubts = [(kind, severity, message, rescore) for kind, severity, message, _ in doubts]
    return [*_withdrawn_rows(model), *doubts]


def model_findings(doubts: dict[int, list[Doubt]]) -> list[Finding]:
    """One of each kind and severity, in the words of the newest model that it touches."""
    grouped: dict[tuple[str, Severity], dict[int, Doubt]] = {}
    for model_id in sorted(doubts):
        for doubt in doubts[model_id]:
            grouped.setdefault(doubt[:2], {})[model_id] = doubt
    return [
        Finding(*group[max(group)], model_id=max(group), touched_model_ids=list(group))
        for group in grouped.values()
    ]


def no_champion(study: str, gate_reason: str | None = None) -> Finding:
    empty = f"Put enough patients with known outcomes in `inbox/{study}/training`."
    return Finding(
        "no_champion",
        "do_not_use",
        "No model can score patients.",
        f"{gate_reason or empty} Files to score wait until there is a model.",
    )


def unsupported_champion(model_id: int) -> Finding:
    return Finding(
        "unsupported_champion",
        "caution",
        "The training rows no longer support a model, so an older one is still scoring.",
        "The report says what they lack. Add to the training files, or withdraw one.",
        model_id=model_id,
        touched_model_ids=[model_id],
    )


def _withdrawn_rows(model: ModelFacts) -> Iterator[Doubt]:
    if model.withdrawn_file_ids:
        files = listed((f"file {file_id}" for file_id in model.withdrawn_file_ids), 3)
        yield (
            "withdrawn_training",
            "do_not_use",
            f"{model.title} learnt from {files}, since withdrawn.",
            "Run `cadrisk run`, which replaces its scores as soon as there is a model without it. "
            "Send again any patient whose row is not valid under that model’s definition.",
        )


def _borrowed_cohort(model: ModelFacts) -> Iterator[Doubt]:
    public = model.study.public_cohort if model.is_public else None
    own_cohort = "Train on the hospital’s own cohort before you act on these scores."
    if public and public.flaw:
        message = f"{model.title} was trained on {public.name}, which is flawed."
        yield "flawed_cohort", "do_not_use", message, public.flaw
    elif public or model.is_synthetic:
        cohort = public.name if public and not model.is_synthetic else "synthetic patients"
        message = f"{model.title} was trained on {cohort}, not on this hospital’s patients."
        yield "borrowed_cohort", "caution", message, own_cohort


def _unchecked(model: ModelFacts) -> Iterator[Doubt]:
    if model.is_equation:
        scores = "The scores" if model.is_champion else "Some earlier scores"
        label, inbox = score_label(model.study), f"inbox/{model.study.name}"
        advice = f"Put patients with outcomes in `{inbox}/training`, and a model will correct it."
        release = "Run `cadrisk models release` to let outcomes correct it."
        yield (
            "unchecked_score",
            "caution",
            f"{scores} are those of {label}, which is unchecked at this hospital.",
            release if model.is_pinned else advice,
        )
    elif model.is_imported:
        check = f"cadrisk validate FILE --study {model.study.name} --model {model.model_id}"
        yield (
            "imported_model",
            "caution",
            f"{model.title} was imported. It is unchecked at this hospital.",
            f"Run `{check}` on your own outcomes, then acknowledge this.",
        )
    elif model.is_unproven:
        inbox = f"inbox/{model.study.name}"
        yield (
            "unchecked_score",
            "caution",
            f"{model.title} corrects its starting point, but this hospital’s outcomes do not yet "
            "show that it works.",
            f"Put more patients with outcomes in `{inbox}/training`.",
        )


def _uninformative(model: ModelFacts) -> Iterator[Doubt]:
    """The gate would not choose such a model, but an analyst can pin one, or try it.

    An unproven correction is its starting point in the main, and so has that one's caution.
    """
    if model.is_uninformative and not model.is_unproven:
        release = "Run `cadrisk models release` to have the model chosen automatically."
        yield (
            "uninformative_model",
            "do_not_use",
            f"{model.title} predicts no better than giving every patient the same score.",
            release if model.is_pinned else "Use another model.",
        )


def _too_good(model: ModelFacts) -> Iterator[Doubt]:
    is_future = model.study.outcome.horizon_years is not None
    suspect = SUSPECT_AUC_OF_AN_EVENT if is_future else SUSPECT_AUC_OF_A_FINDING
    # A handful of events can be ranked perfectly by luck.
    if model.auc and model.auc >= suspect and not model.is_unproven:
        columns = listed(f"`{name}`" for name in model.leading_predictors()) or "a predictor"
        yield (
            "too_good_to_be_true",
            "do_not_use" if model.auc >= IMPOSSIBLE_AUC else "caution",
            f"{model.title} is too good to be true, at an AUC of {model.auc:.3f}: {columns} may "
            "give the outcome away.",
            "Take out of the study whatever is known only with or after the outcome.",
        )


def _extrapolated(model: ModelFacts) -> Iterator[Doubt]:
    horizon = model.study.outcome.horizon_years
    if horizon and model.reach_years and model.reach_years < FULL_ENOUGH * horizon:
        yield (
            "extrapolated_risk",
            "caution",
            f"{model.title} rests on follow-up that reaches {model.reach_years:.1f} of the "
            f"{horizon:g} years, so much of each risk is extrapolated.",
            "Send longer follow-up, or lower the study’s `horizon_years`.",
        )


def _outdated(model: ModelFacts, current: Study) -> Iterator[Doubt]:
    own, asked = model.study.outcome, current.outcome
    if (own.label, own.horizon_years) != (asked.label, asked.horizon_years):
        message = f"{model.title} predicts {own.label}, and the study now asks another question."
    elif model.is_pinned and model.study.meaning != current.meaning:
        message = f"{model.title} is pinned, and was fitted before the study’s definition changed."
    else:
        return
    refit = "`cadrisk models release`, then " * model.is_pinned + "`cadrisk run`"
    yield "outdated_model", "caution", message, f"Run {refit} to fit one for it."
