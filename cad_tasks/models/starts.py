"""Where the default learner starts from: an imported model, the study's score, or nothing."""

from typing import NamedTuple, Self

from pydantic import Field

from cad_tasks.models.calibration import Calibration
from cad_tasks.models.model import Model
from cad_tasks.models.scorers import Calibrated, Scorer
from cad_tasks.models.starting_score import StartingScore
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import score_columns


class Start(NamedTuple):
    scorer: Scorer
    # The predictors that it reads.
    reads: list[str]


class StartedStudy(Study):
    """A study that carries an imported model to every fit, in whichever worker that runs."""

    start: Scorer = Field(exclude=True)

    @classmethod
    def of(cls, study: Study, model: Model) -> Self:
        level = model.calibration.intercept + model.recent_shift
        calibration = Calibration(intercept=level, slope=model.calibration.slope)
        return cls(**dict(study), start=Calibrated(scorer=model.scorer, calibration=calibration))


def start_of(study: Study) -> Start | None:
    if isinstance(study, StartedStudy):
        return Start(study.start, list(study.predictors))
    if study.starts_from_score:
        return Start(StartingScore(study=study), score_columns(study))
    return None
