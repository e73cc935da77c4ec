"""Columns that a draft leaves out, because a model must not learn from them."""

import polars as pl

from cad_tasks.ingest.drafting.survey import Seen

MAX_LEVELS = 20

_IDENTIFYING = {
    *("id", "uuid", "mrn", "nhs", "ssn", "name", "surname", "forename", "firstname", "lastname"),
    *("initials", "address", "street", "postcode", "zip", "zipcode", "phone", "telephone"),
    *("email", "accession", "unnamed"),
}
_FREE_TEXT = {"note", "notes", "comment", "comments", "remark", "remarks"}
_AFTERWARDS = {"outcome", "followup", "follow", "survival", "death", "died", "discharge"}
# Fewer patients than this, on either side, can be told apart by chance.
_MIN_GROUP = 15
_GIVEAWAY_AUC = 0.97


def why_left_out(column: Seen, is_ill: pl.Series) -> str | None:
    if not column.n_filled:
        return "it is empty"
    if _IDENTIFYING & set(column.words) or _looks_like_a_serial_number(column):
        return "it looks like an identifier"
    if column.is_date:
        return "it is a date, and a date is no predictor"
    if _FREE_TEXT & set(column.words) or _has_too_many_levels(column):
        return "it looks like free text or an identifier"
    if _AFTERWARDS & set(column.words):
        return "its name suggests that it is known only after the outcome"
    if _gives_away(column, is_ill):
        return "it gives away the outcome, so it was probably recorded with it or after it"
    if len(column.codes) == 1:
        return "it has one value only"
    return None


def _looks_like_a_serial_number(column: Seen) -> bool:
    """Whole numbers that never repeat, and that run in order or are longer than measurements."""
    if not column.is_whole or len(column.codes) < max(column.n_filled, 2 * _MIN_GROUP):
        return False
    numbers = column.numbers.drop_nulls()
    return "age" not in column.words and (numbers.is_sorted() or (numbers >= 10**5).all())


def _has_too_many_levels(column: Seen) -> bool:
    return not column.is_number and len(column.codes) > min(MAX_LEVELS, max(2, column.n_filled / 2))


def _gives_away(column: Seen, is_ill: pl.Series) -> bool:
    """No honest predictor of coronary disease separates the ill from the well by itself."""
    patients = pl.DataFrame({"ill": is_ill, "key": column.keys, "number": column.numbers})
    patients = patients.drop_nulls("ill")
    if _auc(patients.drop_nulls("number"), pl.col("number")) >= _GIVEAWAY_AUC:
        return True
    ill = pl.col("ill")
    groups = [pl.col("key").is_null(), *([pl.col("key")] * (len(column.codes) <= MAX_LEVELS))]
    for group in groups:
        by_group = patients.with_columns(group=group)
        if _auc(by_group, ill.mean().over("group")) >= _GIVEAWAY_AUC:
            return True
        # A treatment, say: half of the ill have it, and none of the well.
        only_ill = by_group.filter(ill.all().over("group") & (pl.len().over("group") >= _MIN_GROUP))
        if (~patients["ill"]).sum() >= _MIN_GROUP and 2 * only_ill.height >= patients["ill"].sum():
            return True
    return False


def _auc(patients: pl.DataFrame, score: pl.Expr) -> float:
    """How well `score` separates the two, in either direction."""
    n_ill = int(patients["ill"].sum())
    n_well = patients.height - n_ill
    if min(n_ill, n_well) < _MIN_GROUP:
        return 0.5
    rank_sum: float = patients.select(score.rank().filter("ill").sum()).item()
    auc = (rank_sum - n_ill * (n_ill + 1) / 2) / (n_ill * n_well)
    return max(auc, 1 - auc)
