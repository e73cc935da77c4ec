"""What the gate decides."""

from typing import Literal

from cad_tasks.evaluate.records import Record

Ground = Literal[
    # A learner is named, and is to be fitted on the training rows and made champion:
    "default",  # there was no champion, or it failed its checks, and `blend` passed
    "refitted",  # the champion's learner passed again
    "better",  # another learner is better beyond chance, or passed where the default could not
    # No learner is named:
    "pinned",  # an analyst chose the champion, and it stays
    "failed_to_run",  # nothing was learnt about the rows, so any champion goes on scoring
    "failed_checks",  # the rows support no model
]


class Decision(Record):
    ground: Ground
    # One sentence for the report and the audit. It says what is lacking, if anything is.
    reason: str
    learner: str | None = None
    smote: bool = False
