"""Which of an outcome's values mean disease, and which health."""

from cad_tasks.core.errors import UsageError
from cad_tasks.ingest.drafting.profiling import Profile
from cad_tasks.ingest.drafting.screening import MAX_LEVELS
from cad_tasks.study.definition import Outcome
from cad_tasks.study.spelling import FLAG_WORDS, code_keys, outcomes_by_key

_ILL_WORDS = {"present", "presence", "positive", "disease", "diseased", "abnormal", "cad", "chd"}
_WELL_WORDS = {"absent", "absence", "negative", "healthy", "normal", "control"}
# Under a header with one of these words, yes may well mean health.
_INVERTING_WORDS = _WELL_WORDS | {"no", "non", "not", "free", "alive", "survived", "censored"}


def draft_outcome(profile: Profile, disease: str | None) -> Outcome:
    if not 2 <= len(profile.codes) <= MAX_LEVELS:
        raise UsageError(
            f"An outcome needs 2 to {MAX_LEVELS} different values, for disease and for health. "
            f"`{profile.label}` has {len(profile.codes):,}."
        )
    outcome = Outcome(label=" ".join(profile.words), aliases=(profile.label,))
    keys = set(profile.codes)
    is_plain = not _INVERTING_WORDS & set(profile.words)
    if disease is not None:
        ill = set(code_keys(tuple(disease.split(","))))
    elif is_plain and keys <= outcomes_by_key(outcome).keys():
        return outcome
    else:
        ill = (
            keys - _WELL_WORDS if keys & _WELL_WORDS and keys <= _WELL_WORDS | _ILL_WORDS else keys
        )
    if not ill < keys:
        raise UsageError(
            f"Say which of the {len(keys)} values of `{profile.label}` mean disease, as the file "
            "spells them: --disease VALUE, or --disease A,B for several."
        )
    # Of several other values, some may mean unknown, and an unknown outcome is not health.
    others = profile.keys.filter(~profile.keys.is_in(ill))
    plainly_well = (keys - ill) & (_WELL_WORDS | set(code_keys((*FLAG_WORDS["no"], "0"))))
    well = plainly_well or {others.mode().sort()[0]}
    return outcome.model_copy(
        update={
            "disease": tuple(text for key, text in profile.codes.items() if key in ill),
            "healthy": tuple(text for key, text in profile.codes.items() if key in well),
        }
    )
