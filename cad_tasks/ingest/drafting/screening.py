"""Columns that a draft leaves out, because a model must not learn from them."""

import polars as pl
from sklearn.metrics import roc_auc_score

from cad_tasks.ingest.drafting.profiling import Profile

MAX_LEVELS = 20

_IDENTIFYING = {
    *("id", "uuid", "mrn", "nhs", "ssn", "name", "surname", "forename", "firstname", "lastname"),
    *("initials", "address", "street", "postcode", "zip", "zipcode", "phone", "telephone"),
    *("email", "accession", "unnamed"),
}
_FREE_TEXT = {"note", "notes", "comment", "comments", "remark", "remarks"}
_AFTERWARDS = {
    *("outcome", "followup", "follow", "fu", "survival", "death", "died", "dead", "deceased"),
    *("discharge", "incident", "event", "censor", "censored", "mace"),
}
# A header that starts so is of the patient's past, whatever else it names.
BEFORE = ("prev", "prior", "earlier", "history", "hx", "family", "fh", "baseline")
# Fewer patients than this, on either side, can be told apart by chance.
MIN_GROUP = 15
_GIVEAWAY_AUC = 0.97


def why_left_out(column: Profile, is_ill: pl.Series) -> str | None:
    if not column.n_filled:
        return "it is empty"
    if _IDENTIFYING & set(column.words) or _looks_like_a_serial_number(column):
        return "it looks like an identifier"
    if column.is_date:
        return "it is a date, and a date is no predictor"
    if _FREE_TEXT & set(column.words) or _has_too_many_levels(column):
        return "it looks like free text or an identifier"
    if _AFTERWARDS & set(column.words) and not column.key.startswith(BEFORE):
        return "its name suggests that it is known only after the outcome"
    if _gives_away(column, is_ill):
        return "it gives away the outcome, so it was probably recorded with it or after it"
    if len(column.codes) == 1:
        return "it has one value only"
    return None


def _looks_like_a_serial_number(column: Profile) -> bool:
    """Whole numbers that never repeat, and that run in order or are longer than measurements."""
    if not column.is_whole or len(column.codes) < max(column.n_filled, 2 * MIN_GROUP):
        return False
    numbers = column.numbers.drop_nulls()
    return "age" not in column.words and (numbers.is_sorted() or (numbers >= 10**5).all())


def _has_too_many_levels(column: Profile) -> bool:
    if column.is_number or column.pressures:
        return False
    return len(column.codes) > min(MAX_LEVELS, max(2, column.n_filled / 2))


def _gives_away(column: Profile, is_ill: pl.Series) -> bool:
    """No honest predictor of coronary disease separates the ill from the well by itself."""
    patients = pl.DataFrame({"ill": is_ill, "key": column.keys, "number": column.numbers})
    patients = patients.drop_nulls("ill")
    if _separation(patients.drop_nulls("number"), pl.col("number")) >= _GIVEAWAY_AUC:
        return True
    ill = pl.col("ill")
    groups = [pl.col("key").is_null(), *([pl.col("key")] * (len(column.codes) <= MAX_LEVELS))]
    for group in groups:
        by_group = patients.with_columns(group=group)
        if _separation(by_group, ill.mean().over("group")) >= _GIVEAWAY_AUC:
            return True
        # A treatment, say: half of the ill have it, and none of the well.
        only_ill = by_group.filter(ill.all().over("group") & (pl.len().over("group") >= MIN_GROUP))
        if (~patients["ill"]).sum() >= MIN_GROUP and 2 * only_ill.height >= patients["ill"].sum():
            return True
    return False


def _separation(patients: pl.DataFrame, score: pl.Expr) -> float:
    """How well `score` separates the two, in either direction."""
    return 0.5 + abs(auc(patients["ill"], patients.select(score).to_series()) - 0.5)


def auc(is_case: pl.Series, score: pl.Series) -> float:
    """One half, where there are too few of either to tell."""
    known = pl.DataFrame({"is_case": is_case, "score": score}).drop_nulls()
    if min(known["is_case"].sum(), (~known["is_case"]).sum()) < MIN_GROUP:
        return 0.5
    return float(roc_auc_score(known["is_case"], known["score"]))
