"""What the reruns of one paper gave."""

from collections.abc import Mapping
from dataclasses import dataclass

from cad_tasks.evaluate.cohort.description import CohortDescription
from cad_tasks.replicate.exhibits import Exhibit, Summary
from cad_tasks.replicate.method import PROTOCOLS, Protocol
from cad_tasks.replicate.paper import Experiment, Paper
from cad_tasks.replicate.rerun import Performance

PROTOCOL_WORDS: dict[Protocol, str] = {"as_published": "as published", "leak_free": "leak-free"}


@dataclass(frozen=True)
class Attempt:
    """One experiment under one protocol and one seed."""

    experiment: Experiment
    protocol: Protocol
    seed: int

    def __str__(self) -> str:
        return f"{self.experiment}; {PROTOCOL_WORDS[self.protocol]}; seed {self.seed}"


@dataclass(frozen=True)
class CohortSize:
    n_read: int
    n_used: int
    n_events: int

    @property
    def commoner_share(self) -> float:
        return max(self.n_events, self.n_used - self.n_events) / self.n_used


@dataclass(frozen=True)
class PaperResult:
    """Whatever needs an absent cohort, or failed, is missing from these."""

    paper: Paper
    sizes: Mapping[str, CohortSize]
    attempts: Mapping[Attempt, Mapping[str, Performance]]
    summaries: Mapping[Exhibit, Summary]
    description: CohortDescription | None
    problems: tuple[str, ...]

    def protocols(self, experiment: Experiment) -> list[Protocol]:
        """Those under which the experiment has any result."""
        done = {attempt.protocol for attempt in self.attempts if attempt.experiment is experiment}
        return [protocol for protocol in PROTOCOLS if protocol in done]

    def over_seeds(
        self, experiment: Experiment, protocol: Protocol, learner: str
    ) -> list[Performance]:
        return [
            performances[learner]
            for attempt, performances in self.attempts.items()
            if (attempt.experiment, attempt.protocol) == (experiment, protocol)
        ]
