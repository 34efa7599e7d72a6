"""Connections to SQLite or PostgreSQL, with one meaning for a transaction on both."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DatabaseError, IntegrityError, ProgrammingError

from db.network_disk import on_network_disk
from rollouts.utils.errors import HumanScoreError

WRITE_WAIT_SECONDS = 300
WRITE_LOCK_FILE = "write.lock"
_WRITE_LOCK = 0x48554D41


class StorageError(HumanScoreError):
    """The database could not be read or written. The transaction changed nothing, and may be retried."""


class Database:
    """A SQLite file or a PostgreSQL URL. Readers see a snapshot and never wait; writers take turns."""

    def __init__(self, location: Path | str) -> None:
        self._turn = threading.Lock()
        self.is_sqlite = isinstance(location, Path)
        self.file = location if isinstance(location, Path) else None
        if isinstance(location, Path):
            self.name = str(location)
            url = URL.create("sqlite", database=str(location))
            arguments = {"timeout": WRITE_WAIT_SECONDS, "isolation_level": None}
            self.engine = create_engine(url, connect_args=arguments, max_overflow=-1)
            event.listen(self.engine, "connect", _prepare_sqlite)
        else:
            url = _postgres_url(location)
            self.name = url.render_as_string(hide_password=True)
            try:
                self.engine = create_engine(url, pool_pre_ping=True)
            except ImportError as error:
                raise HumanScoreError("PostgreSQL needs the extra: pip install '.[postgres]'") from error

    def prepare(self) -> None:
        """Give a SQLite file the journal that suits its disk.

        With a write-ahead log, readers and a writer work at once. SQLite supports none on a network disk.
        """
        if self.file:
            wanted = "delete" if on_network_disk(self.file) else "wal"
            with self._transaction() as connection:
                if connection.exec_driver_sql("PRAGMA journal_mode").scalar() == wanted:
                    return
            self.close()  # SQLite leaves a write-ahead log only on its last connection.
            with self._only_writer(), self._transaction() as connection:
                connection.exec_driver_sql(f"PRAGMA journal_mode={wanted}")

    def check_pages(self) -> None:
        """Refuse a SQLite file whose tables or indexes are damaged."""
        if self.file:
            with self.read() as connection:
                if (fault := connection.exec_driver_sql("PRAGMA integrity_check(1)").scalar()) != "ok":
                    raise self._damaged(fault)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A consistent snapshot. Open no other inside it: on a network disk, the two can block each other."""
        with self._transaction() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY"
            )
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """The only writer, across processes, until the block ends. By then its changes are on disk.

        Keep it short, because votes wait for it, and do not nest it.
        """
        with self._only_writer(), self._transaction() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(_WRITE_LOCK)))
            yield connection

    def vacuum(self) -> None:
        """Rewrite the database's files, so that what was deleted or replaced is no longer in them."""
        with self._only_writer(), self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            else:
                connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
                    "VACUUM FULL ANALYZE"
                )

    def close(self) -> None:
        """Release the pooled connections."""
        self.engine.dispose()

    @contextmanager
    def _only_writer(self) -> Iterator[None]:
        """Keep other writers out until COMMIT has returned, which is later than SQLite's own lock does.

        SQLite checkpoints its log inside COMMIT, after it has let the next writer in. Before 3.51.3 a write
        that meets such a checkpoint can be lost. The only other checkpoint, on closing, locks the whole file.
        """
        with self._turn, ExitStack() as held:
            if self.file:
                try:
                    held.enter_context(_locked(self.file.with_name(WRITE_LOCK_FILE)))
                except OSError as error:  # A timeout is one too.
                    raise self._failure(error) from error
            yield

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except (IntegrityError, ProgrammingError):
            raise
        except DatabaseError as error:
            raise self._failure(error.orig) from error

    def _damaged(self, fault: object) -> StorageError:
        return StorageError(
            f"{self.name}: this database is damaged ({fault}). Bring a backup back with `humanscore restore`."
        )

    def _failure(self, cause: BaseException | None) -> StorageError:
        if getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return self._damaged(cause)
        return StorageError(
            f"{self.name}: {str(cause).strip().rstrip('.')}. Nothing was changed. Check that the database is "
            "reachable and writable and that its disk has room, then try again."
        )


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The lock that a `FileLock` takes, with less work. It polls only while another process has it."""
    from filelock import lock_descriptor, unlock_descriptor

    deadline = time.monotonic() + WRITE_WAIT_SECONDS
    with path.open("ab", buffering=0) as file:
        while not lock_descriptor(file.fileno(), blocking=False):
            if time.monotonic() > deadline:
                raise TimeoutError(f"another process has held {WRITE_LOCK_FILE} for {WRITE_WAIT_SECONDS} s")
            time.sleep(0.002)
        try:
            yield
        finally:
            unlock_descriptor(file.fileno())  # Closing is not enough if a child was forked meanwhile.


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON;")


def _postgres_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgres", "postgresql"):
        raise HumanScoreError("A database URL looks like postgresql://USER@HOST/DATABASE.")
    return url.set(drivername="postgresql+psycopg")
