from unittest import mock

import polars as pl

from cad_tasks.pipeline import loading
from tests.hospital import patients


def test_a_panic_over_one_file_stops_no_other_and_quotes_nothing(trained):
    read_table = loading.read_table

    def panic_at_the_first(path, *arguments):
        if path.name == "a.csv":
            raise pl.exceptions.PanicException("MARKER")
        return read_table(path, *arguments)

    trained.send("scoring", "a.csv", patients(20, seed=1))
    trained.send("scoring", "b.csv", patients(20, seed=2, prefix="B"))
    with mock.patch.object(loading, "read_table", panic_at_the_first):
        problem = trained.failing_night()
    assert "PanicException" in problem
    assert "MARKER" not in problem
    assert trained.one("SELECT count(*) FROM scores") == 20
