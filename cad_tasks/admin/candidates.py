"""Parts that a model can have beside being champion: the shadow, and the starting point."""

from cad_tasks.core.errors import CadriskError
from cad_tasks.pipeline.champions import start_from_score
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.scoring import load_champion
from cad_tasks.pipeline.shadow import score_in_shadow, why_no_shadow
from cad_tasks.pipeline.studies import define
from cad_tasks.study.compatibility import incompatibility
from cad_tasks.warehouse import models, runs, shadows
from cad_tasks.warehouse.models import ModelRecord


def start_shadow(run: Run, model: ModelRecord, reason: str) -> str:
    """A study has one shadow at a time."""
    if why := why_no_shadow(run, model):
        raise CadriskError(f"Model {model.model_id} cannot be the shadow, as {why}.")
    load_champion(run.db, run.workspace, model)  # A damaged file must not displace a good shadow.
    account = f"Model {model.model_id} scores in the shadow, and each report compares it."
    before = shadows.shadow_of(run.db, model.study)
    if before and before.model_id != model.model_id:
        account += f" It takes the place of model {before.model_id}."
    with run.db.transaction():
        shadows.start_shadow(run.db, model.study, model.model_id)
        runs.audit(run.db, "shadow", model.study, f"{account} {reason}".strip())
    score_in_shadow(run, model.study)
    return account


def stop_shadow(run: Run, model: ModelRecord, reason: str) -> str:
    shadow = shadows.shadow_of(run.db, model.study)
    if shadow is None or shadow.model_id != model.model_id:
        return f"Model {model.model_id} is not a shadow."
    account = f"Model {model.model_id} is no longer the shadow, and its risks are deleted."
    with run.db.transaction():
        shadows.stop_shadow(run.db, model.study)
        runs.audit(run.db, "shadow", model.study, f"{account} {reason}".strip())
    return account


def start_from(run: Run, model: ModelRecord, reason: str) -> str:
    refusal = f"Model {model.model_id} cannot be the starting point"
    if model.imported_at is None:
        raise CadriskError(
            f"{refusal}: only an imported model can. One that was fitted here has seen the "
            "patients that would test its correction."
        )
    definition = define(run, model.study)
    if why := incompatibility(
        load_champion(run.db, run.workspace, model).model.study, definition.study
    ):
        raise CadriskError(f"{refusal}: the study has changed, and {why}.")
    account = f"From the next run, `blend` is a correction to model {model.model_id}."
    with run.db.transaction():
        models.save_start(run.db, model.study, model.model_id)
        runs.audit(run.db, "start", model.study, f"{account} {reason}".strip())
    start_from_score(run, definition)
    return account


def stop_starting_from(run: Run, model: ModelRecord, reason: str) -> str:
    if models.start_of(run.db, model.study) != model:
        return f"Model {model.model_id} is not a starting point."
    account = f"From the next run, `blend` no longer starts from model {model.model_id}."
    with run.db.transaction():
        models.remove_start(run.db, model.study)
        runs.audit(run.db, "start", model.study, f"{account} {reason}".strip())
    return account
