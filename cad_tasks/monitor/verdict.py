"""A finding is a doubt about scores that people may act on. The verdict is the gravest open one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

Severity = Literal["caution", "do_not_use"]
Level = Literal["use", Severity]

# From the best to the worst.
WORDS: dict[Level, str] = {"use": "Use", "caution": "Use with caution", "do_not_use": "Do not use"}
MAX_REASONS = 3
# Other doubts about a model pass to its successor, and stay acknowledged from night to night.
_OF_ONE_MODEL = ("drift", "imported_model")


@dataclass(frozen=True)
class Finding:
    """A row of `store.findings`, where the columns are explained. It holds no patient's value."""

    kind: str
    severity: Severity
    message: str
    advice: str
    file_id: int | None = None
    model_id: int | None = None
    occasion: int = 0
    touched_file_ids: list[int] | None = None
    touched_model_ids: list[int] | None = None
    finding_id: int | None = None

    @property
    def key(self) -> tuple[str, Severity, int | None, int | None, int]:
        """While this stays the same it is the same finding, however its figures change."""
        model_id = self.model_id if self.kind in _OF_ONE_MODEL else None
        return self.kind, self.severity, self.file_id, model_id, self.occasion


@dataclass(frozen=True)
class Verdict:
    level: Level
    # The gravest first; none for plain `use`.
    reasons: tuple[Finding, ...] = ()
    # The other open findings, for the page after.
    lesser_reasons: tuple[Finding, ...] = ()

    @classmethod
    def of(cls, open_findings: Iterable[Finding]) -> Self:
        """Among findings of one severity, the given order is kept."""
        found = sorted(open_findings, key=lambda finding: finding.severity != "do_not_use")
        level: Level = found[0].severity if found else "use"
        return cls(level, tuple(found[:MAX_REASONS]), tuple(found[MAX_REASONS:]))

    @property
    def words(self) -> str:
        return WORDS[self.level]

    @property
    def summary(self) -> str:
        """The reasons as one text, for the `verdicts` view and the e-mail."""
        told = [f"{reason.message} {reason.advice}" for reason in self.reasons]
        if self.lesser_reasons:
            told.append(f"`cadrisk findings list` has {len(self.lesser_reasons):,} more.")
        return " ".join(told)
