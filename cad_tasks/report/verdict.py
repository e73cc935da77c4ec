"""Whether to trust the scores. Every rule is here, and docs/report.md states each in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from cad_tasks.core.formats import counted, day, listed, percent, sentence
from cad_tasks.report.facts import Facts, Level, Stage
from cad_tasks.report.wording import column_label

# From the best to the worst.
WORDS: dict[Level, str] = {"use": "Use", "caution": "Use with caution", "do_not_use": "Do not use"}
MAX_REASONS = 3
# A larger share of quarantined rows suggests a fault in the extract, not in a few records.
MAX_QUARANTINED = 0.10
# A champion with a smaller share of the known outcomes cannot be what made calibration slip.
MIN_OWN_SHARE = 0.10


@dataclass(frozen=True)
class Reason:
    level: Level
    finding: str
    action: str


@dataclass(frozen=True)
class Verdict:
    level: Level
    # The gravest first; none for plain `use`.
    reasons: tuple[Reason, ...] = ()
    # What else lowered the verdict, for the page after.
    lesser_reasons: tuple[Reason, ...] = ()

    @property
    def words(self) -> str:
        return WORDS[self.level]

    @property
    def summary(self) -> str:
        """The reasons as one text, for the `verdicts` view."""
        return " ".join(f"{reason.finding} {reason.action}" for reason in self.reasons)


def judge(facts: Facts) -> Verdict:
    """The verdict is that of the gravest reason. Among equals, the earlier rule comes first."""
    found = [reason for rule in _RULES for reason in rule(facts)]
    found.sort(key=lambda reason: reason.level != "do_not_use")
    level = found[0].level if found else "use"
    return Verdict(level, tuple(found[:MAX_REASONS]), tuple(found[MAX_REASONS:]))


def _failures(facts: Facts) -> Iterator[Reason]:
    rerun = "Put the cause right, then run `cadrisk run` again."
    stages: dict[Stage, tuple[Level, str]] = {
        "definition": ("do_not_use", "The study’s definition could not be read"),
        "run": ("do_not_use", "The run failed"),
        "score": ("do_not_use", "Scoring failed"),
        "load": ("caution" if facts.scored_tonight else "do_not_use", "Loading failed"),
        "train": ("caution", "Training failed"),
        "monitor": ("caution", "Monitoring failed"),
    }
    for stage, (level, what) in stages.items():
        if problems := [failure.problem for failure in facts.failures if failure.stage == stage]:
            times = f" {len(problems):,} times, first with" if len(problems) > 1 else ""
            yield Reason(level, sentence(f"{what}{times}: {problems[0]}"), rerun)


def _no_champion(facts: Facts) -> Iterator[Reason]:
    if facts.study and not facts.champion:
        yield Reason(
            "do_not_use",
            "No model can score patients yet.",
            f"Put enough patients with known outcomes in `inbox/{facts.study_name}/training`. "
            "Files to score wait until there is a model.",
        )


def _flawed_cohort(facts: Facts) -> Iterator[Reason]:
    champion = facts.champion
    public = champion.study.public_cohort if champion else None
    if not (champion and public and public.flaw):
        return
    if champion.is_public:
        finding = f"The model was trained on {public.name}, which is flawed."
        yield Reason("do_not_use", finding, public.flaw)
    elif facts.cohort and facts.cohort.is_by_public_model:
        finding = f"The newest scores come from a model trained on {public.name}, which is flawed."
        yield Reason(
            "do_not_use", finding, "Run `cadrisk score` on their file to score them again."
        )


def _uninformative_champion(facts: Facts) -> Iterator[Reason]:
    """The gate would not choose such a model, but an analyst can pin one."""
    evidence = facts.champion.evidence if facts.champion else None
    log_loss = evidence.performance.log_loss if evidence else None
    if evidence and log_loss and log_loss.value >= evidence.prevalence_log_loss:
        yield Reason(
            "do_not_use",
            "The champion predicts no better than giving every patient the same score.",
            "Run `cadrisk models release` to hand the choice back to the gate.",
        )


def _slipped_calibration(facts: Facts) -> Iterator[Reason]:
    observed, champion = facts.observed, facts.champion
    if observed is None or observed.calibration_slip is None:
        return
    check = "Check how outcomes are recorded."
    n_known = {model.model_id: model.performance.n_rows for model in observed.models}
    if champion and n_known.get(champion.model_id, 0) < MIN_OWN_SHARE * observed.n_known:
        action = (
            f"{check} Those were mostly earlier models’ scores, so watch the champion’s outcomes."
        )
        yield Reason("caution", observed.calibration_slip, action)
    else:
        action = f"{check} If they are right, retrain on recent patients."
        yield Reason("do_not_use", observed.calibration_slip, action)


def _drift(facts: Facts) -> Iterator[Reason]:
    cohort = facts.cohort
    if facts.study is None or cohort is None or cohort.drift is None:
        return
    alerts = cohort.drift.filter("is_alert").sort("distance", descending=True, maintain_order=True)
    columns = alerts["column_name"].unique(maintain_order=True)
    if labels := [column_label(facts.study, column) for column in columns]:
        yield Reason(
            "caution",
            f"The patients scored {facts.scored_when} differ from the training cohort in "
            f"{listed(labels, 3)}.",
            "Ask whether the measurement, its unit or the referrals changed. If the change is "
            "real, retrain on patients like these.",
        )


def _unsupported_champion(facts: Facts) -> Iterator[Reason]:
    if facts.champion and facts.gate_ground == "failed_checks":
        yield Reason(
            "caution",
            "The training rows no longer support a model, so an older champion is still scoring.",
            "Read what the gate found lacking, then add to the training files or withdraw one.",
        )


def _refused_files(facts: Facts) -> Iterator[Reason]:
    if refused := [file.name for file in facts.files if file.problem]:
        yield Reason(
            "caution",
            f"Tonight’s run refused {counted(len(refused), 'file')}: {listed(refused, 2)}.",
            "The cause is under Data quality. Correct it and send the file again.",
        )


def _quarantined_rows(facts: Facts) -> Iterator[Reason]:
    counts = facts.counts
    # Duplicates are left out, or a cumulative feed would dilute a bad night.
    n_new = counts.received - counts.duplicate - counts.excluded
    if counts.quarantined > MAX_QUARANTINED * n_new:
        yield Reason(
            "caution",
            f"Of the new rows, {percent(counts.quarantined / n_new)} were quarantined and have "
            "no score.",
            "Send the worklist’s sheet of quarantined rows to whoever makes the extract.",
        )


def _overdue_feed(facts: Facts) -> Iterator[Reason]:
    if facts.is_overdue:
        since = f" since {day(facts.newest_data_at)}" if facts.newest_data_at else ""
        yield Reason(
            "caution",
            f"The feed is overdue: no file to score has come{since}.",
            f"Check the job that delivers files to `inbox/{facts.study_name}/scoring`.",
        )


def _borrowed_cohort(facts: Facts) -> Iterator[Reason]:
    champion = facts.champion
    if champion is None:
        return
    public = champion.study.public_cohort if champion.is_public else None
    if champion.is_synthetic or facts.is_synthetic:
        cohort = "synthetic patients"
    elif public and not public.flaw:
        cohort = public.name
    else:
        return
    yield Reason(
        "caution",
        f"The model was trained on {cohort}, not on this hospital’s patients.",
        "Train on the hospital’s own cohort before you act on these scores.",
    )


def _earlier_model(facts: Facts) -> Iterator[Reason]:
    if facts.cohort and facts.champion and facts.cohort.model_id != facts.champion.model_id:
        yield Reason(
            "caution",
            "The newest scores come from an earlier model than the one described here.",
            "Run `cadrisk score` on their file to score them with the champion.",
        )


_RULES = (
    _failures,
    _no_champion,
    _flawed_cohort,
    _uninformative_champion,
    _slipped_calibration,
    _drift,
    _unsupported_champion,
    _refused_files,
    _overdue_feed,
    _quarantined_rows,
    _borrowed_cohort,
    _earlier_model,
)
