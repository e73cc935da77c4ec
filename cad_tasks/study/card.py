"""The hospital's answers to the items of a model card that no record can fill."""

from cad_tasks.core.toml_files import Declared


class CardAnswers(Declared):
    """In the order of TRIPOD+AI's items. Each is shown on the card as it is written."""

    clinical_context: str = ""
    intended_use: str = ""
    inequalities: str = ""
    data_sources: str = ""
    dates: str = ""
    setting: str = ""
    eligibility: str = ""
    treatments: str = ""
    outcome_criteria: str = ""
    outcome_assessors: str = ""
    blinding: str = ""
    predictor_measurement: str = ""
    predictor_assessors: str = ""
    fairness: str = ""
    ethics: str = ""
    funding: str = ""
    competing_interests: str = ""
    protocol: str = ""
    registration: str = ""
    data_sharing: str = ""
    code_sharing: str = ""
    involvement: str = ""
    interpretation: str = ""
    limitations: str = ""
    next_steps: str = ""
