"""Adds a test's capture to the corpus that tests/unit/test_corpus.c judges again, if CORPUS names its folder."""
import gzip
import os
import sqlite3
from contextlib import closing
from pathlib import Path

UNJUDGED = ["objects", "threads", "live_bytes_series", "survey_classes", "holder_classes", "created_classes"]
HOLDERS = 30


def _tables_with(database, column):
    names = [name for name, in database.execute("SELECT name FROM sqlite_schema")]
    return [name for name in names if column in (row[1] for row in database.execute(f"PRAGMA table_info({name})"))]


def _drop_sites_without_curves(database):
    tables = _tables_with(database, "site")
    curves = " UNION ".join(f"SELECT site FROM {name}" for name in tables if name.endswith(("_levels", "_series")))
    database.execute(f"CREATE TEMP TABLE kept AS SELECT site AS old FROM ({curves}) ORDER BY site")
    for name in tables:
        database.execute(f"DELETE FROM {name} WHERE site NOT IN kept")
        database.execute(f"UPDATE {name} SET site = (SELECT rowid - 1 FROM kept WHERE old = site)")


def record(capture, *name):
    """The name begins with the answer, as test_corpus.c reads it."""
    if not os.environ.get("CORPUS"):
        return
    with closing(sqlite3.connect(capture, isolation_level=None)) as database:
        for table in UNJUDGED:
            database.execute(f"DROP TABLE {table}")
        [[last]] = database.execute("SELECT coalesce(max(holder_rank), 0) FROM sites WHERE verdict = 'leak'")
        for table in _tables_with(database, "holder"):
            database.execute(f"DELETE FROM {table} WHERE holder >= {max(HOLDERS, last)}")
        _drop_sites_without_curves(database)
        database.executescript("UPDATE jvms SET node = NULL, container_id = NULL; PRAGMA page_size = 512; VACUUM")
    path = Path(os.environ["CORPUS"]) / (".".join(map(str, name)) + ".jleak.gz")
    path.write_bytes(gzip.compress(capture.read_bytes(), mtime=0))
