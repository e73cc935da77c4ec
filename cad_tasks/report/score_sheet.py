"""What a report says of a study's clinical score, all of it from the definition."""

from dataclasses import dataclass

from cad_tasks.study.definition import Study
from cad_tasks.study.equations import reference_patient, score_columns
from cad_tasks.study.expressions import columns_in
from cad_tasks.study.frames import rows_of_matrix
from cad_tasks.study.published import published_equations


@dataclass(frozen=True)
class ScoreSheet:
    # None for a column, which the hospital's own system has worked out.
    source: str | None
    terms_of_use: str | None
    # Why a patient is excluded, beside lacking an input.
    exclusions: list[str]
    # The columns that it reads, each with the reference patient's value.
    reference: dict[str, object]


def score_sheet(study: Study) -> ScoreSheet:
    score = study.clinical_score
    assert score is not None
    declared = published_equations()[score.name].declared if score.name else None
    reference = rows_of_matrix(study, reference_patient(study)[None, :]).row(0, named=True)
    limits = [
        limit
        for limit in (declared.limits if declared else ())
        if score.inputs.keys() & set(columns_in(limit.check))
    ]
    return ScoreSheet(
        source=declared.source if declared else None,
        terms_of_use=declared.terms_of_use if declared else None,
        exclusions=[rule.message for rule in (*study.eligibility, *limits)],
        reference={name: reference[name] for name in score_columns(study)},
    )
