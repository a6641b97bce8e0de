"""Saved runs, in one SQLite file that the app and the command line can both write at once."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from softmax_core.errors import DamageError, LabError
from softmax_core.files import set_aside_or_refuse
from softmax_core.settings import TrainConfig
from softmax_core.storage.model_file import features_bytes, read_features, read_model, stored_bytes
from softmax_core.training.plan import effective_settings
from softmax_core.training.run import Run

VERSION = 1
MAX_NAME = 200
SAVED, RECENT = "runs.sqlite", "recent.sqlite"  # the second holds the latest of those not saved
# The bulky parts have tables of their own, so that listing runs never reads them.
SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE NOT NULL, name TEXT NOT NULL, saved REAL NOT NULL,
    data TEXT NOT NULL, title TEXT NOT NULL, classes INTEGER NOT NULL, status TEXT NOT NULL,
    n_test INTEGER NOT NULL, test TEXT NOT NULL, config TEXT NOT NULL, features TEXT
);
CREATE TABLE IF NOT EXISTS models (id TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS features (id TEXT PRIMARY KEY, content BLOB NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Entry(NamedTuple):
    """A run's line in a list."""

    id: str
    name: str
    saved: float  # seconds since 1970, or 0 if it is not saved
    data: str
    title: str
    classes: int
    status: str
    n_test: int
    test: dict[str, float] | None
    kept: bool = True  # for good, and not just as a recent run

    @classmethod
    def of(cls, run: Run, name: str = "", saved: float = 0) -> "Entry":
        status = "unstable" if run.unstable and run.status != "diverged" else run.status
        about = run.data, run.title, len(run.classes), status, run.n_test, run.test
        return cls(run.id, _clean_name(name) or run.default_name, saved, *about)


class RunStore:
    def __init__(self, folder: Path, name: str = SAVED) -> None:
        self.path = folder / name
        self._damage = self._failure = ""

    @property
    def notice(self) -> str:
        """Why the store cannot be read just now, or where a damaged one was set aside."""
        return self._failure or self._damage

    def save(self, run: Run, name: str = "") -> None:
        """A repeat of a stored run adds no copy: it keeps its name, and becomes the latest."""
        try:
            self._insert(run, name)
        except DamageError:  # the old store is now out of the way, and `notice` says so
            self._insert(run, name)

    def _insert(self, run: Run, name: str) -> None:
        content, features = stored_bytes(run), run.features
        entry = Entry.of(run, name, time.time())
        row = (*entry[:-2], json.dumps(entry.test), json.dumps(run.config.to_record()))
        with self._connection("The run could not be saved") as db:
            db.execute(
                "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) "
                "DO UPDATE SET saved = excluded.saved, number = (SELECT max(number) + 1 FROM runs)",
                (*row, features and features.id),
            )
            # A repeat may add what an older release left out. A model file has less to offer.
            on_repeat = "REPLACE" if run.train and len(run.snapshots) > 1 else "IGNORE"
            db.execute(f"INSERT OR {on_repeat} INTO models VALUES (?, ?)", (run.id, content))
            known = "SELECT 1 FROM features WHERE id = ?"
            if features and not db.execute(known, (features.id,)).fetchone():
                packed = features_bytes(features)
                db.execute("INSERT INTO features VALUES (?, ?)", (features.id, packed))

    def load(self, id: str) -> Run | None:
        if not self.entry(id):
            return None
        with self._connection("The run could not be opened") as db:
            db.execute("BEGIN")  # so that no one deletes it between these reads
            row = db.execute("SELECT features FROM runs WHERE id = ?", (id,)).fetchone()
            if row is None:
                return None
            model, packed = _content(db, "models", id), _content(db, "features", row[0])
        features = read_features(packed, "The saved run") if packed else None
        return read_model(model, "The saved run", features)

    def entries(
        self, search: str = "", limit: int = -1, offset: int = 0, **equal: str
    ) -> list[Entry]:
        """Newest first. `equal` names columns and the values that they must have."""
        where, values = _filter(search, equal)
        query = f"SELECT {', '.join(Entry._fields[:-1])} FROM runs {where} ORDER BY number DESC"
        rows = self._read(f"{query} LIMIT ? OFFSET ?", (*values, limit, offset))
        return [Entry._make((*row[:-1], json.loads(row[-1]), True)) for row in rows]

    def entry(self, id: str) -> Entry | None:
        return next(iter(self.entries(id=id)), None)

    def ids_with(self, data: str, config: TrainConfig) -> list[str]:
        """The runs on this data set whose settings come to the same, latest first."""
        wanted, query = effective_settings(config), "SELECT id, config FROM runs WHERE data = ?"
        rows = self._read(f"{query} ORDER BY number DESC", (data,))
        return [id for id, text in rows if _stored_settings(text) == wanted]

    def count(self, search: str = "", **equal: str) -> int:
        where, values = _filter(search, equal)
        return sum(n for (n,) in self._read(f"SELECT count(*) FROM runs {where}", values))

    def rename(self, id: str, name: str) -> None:
        if not _clean_name(name):
            raise LabError("A run needs a name. Type one.")
        with self._connection("The run could not be renamed") as db:
            db.execute("UPDATE runs SET name = ? WHERE id = ?", (_clean_name(name), id))

    def delete(self, id: str) -> None:
        with self._connection("The run could not be deleted") as db:
            db.execute("DELETE FROM runs WHERE id = ?", (id,))
            db.execute("DELETE FROM models WHERE id = ?", (id,))
            db.execute(
                "DELETE FROM features WHERE id NOT IN (SELECT ifnull(features, '') FROM runs)"
            )

    def _read(self, query: str, values: tuple) -> list[tuple]:
        """A store that cannot be read must not take the pages down with it."""
        self._failure = ""
        try:
            if self.path.exists():
                with self._connection("Saved runs cannot be listed") as db:
                    return db.execute(query, values).fetchall()
        except (LabError, OSError) as error:
            self._failure = str(error)
        return []

    @contextmanager
    def _connection(self, failure: str) -> Iterator[sqlite3.Connection]:
        """One transaction: a kill or a full disk leaves all of it or none."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with (
                closing(sqlite3.connect(self.path, timeout=15, isolation_level="IMMEDIATE")) as db,
                db,
            ):
                self._prepare(db, failure)
                yield db
        except (sqlite3.Error, OSError) as error:
            if _is_damage(error):
                kept = set_aside_or_refuse(self.path)
                self._damage = f"The store of saved runs was damaged. It is set aside as {kept}."
                raise DamageError(f"{failure}. {self._damage}") from None
            cause = getattr(error, "strerror", None) or error
            raise LabError(
                f"{failure}: {cause}. Check that {self.path.parent} can be written and has room, "
                "or point SOFTMAX_LAB_HOME at a folder that does."
            ) from None

    def _prepare(self, db: sqlite3.Connection, failure: str) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise LabError(f"{failure}: a newer Softmax Lab wrote {self.path}. Upgrade to use it.")
        if version == 0:
            db.executescript(SCHEMA)
        db.create_function("has_words", 2, _has_words)


@lru_cache(10_000)
def _stored_settings(text: str) -> dict | None:
    with suppress(ValueError, TypeError):  # from a newer release, or damaged
        return effective_settings(TrainConfig(**json.loads(text)))
    return None


def _is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _content(db: sqlite3.Connection, table: str, id: str | None) -> bytes:
    row = db.execute(f"SELECT content FROM {table} WHERE id = ?", (id,)).fetchone()
    return row[0] if row else b""


def _filter(search: str, equal: dict[str, str]) -> tuple[str, tuple]:
    """Only our own column names go into the SQL. What users type is bound."""
    tests = {f"{column} = ?": value for column, value in equal.items()}
    if search:
        tests["has_words(name || ' ' || title, ?)"] = search
    return f"WHERE {' AND '.join(tests)}" if tests else "", tuple(tests.values())


def _has_words(text: str, search: str) -> bool:
    """In Python, because SQLite ignores the case of ASCII letters only."""
    text = text.casefold()
    return all(word in text for word in search.casefold().split())


def _clean_name(name: str) -> str:
    return " ".join(name.split())[:MAX_NAME]
