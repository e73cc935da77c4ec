import os
import signal
import threading

import polars as pl
import pyarrow
import pytest

from cad_tasks.warehouse.database import Database


def test_a_transaction_does_not_hold_on_to_the_batches_that_it_stored(tmp_path, monkeypatch):
    # Arrow counts what it allocates itself, so the batches are made to be its own.
    monkeypatch.setattr(
        pl.DataFrame, "to_arrow", lambda frame: pyarrow.table(frame.to_dict(as_series=False))
    )
    db = Database(tmp_path / "w.duckdb")
    db.run("CREATE TABLE numbers (n BIGINT)")
    before = pyarrow.total_allocated_bytes()
    with db.transaction():
        for _ in range(5):
            db.append("numbers", pl.DataFrame({"n": range(100_000)}))
        assert pyarrow.total_allocated_bytes() - before < 8 * 100_000
    assert db.value("SELECT count(*) FROM numbers") == 500_000
    db.close()


def test_a_signal_during_a_query_is_no_ordinary_error(tmp_path):
    db = Database(tmp_path / "a.duckdb")
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        for read in (db.rows, db.frame):
            threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGUSR1)).start()
            with pytest.raises(KeyboardInterrupt):
                read("SELECT sum(hash(range)) FROM range(200_000_000)")
            db.reconnect()
    finally:
        signal.signal(signal.SIGUSR1, before)
