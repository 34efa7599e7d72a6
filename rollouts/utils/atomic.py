"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

PARTIAL_PREFIX = ".partial-"
_FLUSHERS = 8  # A file system serves the threads that wait at one time with one write of its journal.


@contextmanager
def atomic_path(target: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `target`, with its suffix, that replaces `target` if the block succeeds.

    The block makes a file or a folder there. Caches pass `durable=False` to skip the wait for the disk.
    """
    if not (folder := target.parent).is_dir():
        folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"{PARTIAL_PREFIX}{secrets.token_hex(8)}{target.suffix}"
    displaced = None
    try:
        yield partial
        if durable:
            for path in (*partial.rglob("*"), partial):
                _flush(path)
        if partial.is_dir() and target.exists():
            displaced = folder / f"{partial.name}.old"
            target.rename(displaced)
        partial.replace(target)
        if durable:
            _flush(folder)
    except BaseException:
        if displaced and displaced.exists() and not target.exists():
            displaced.rename(target)
        _remove(partial)
        raise
    finally:
        if displaced:
            _remove(displaced)


@contextmanager
def atomic_output(target: Path) -> Iterator[Path]:
    """As `atomic_path`, for long work in a user's folder. It clears what killed processes left there."""
    from filelock import FileLock

    for lock in target.parent.glob(f"{PARTIAL_PREFIX}*.lock"):
        with suppress(OSError), FileLock(lock, blocking=False):  # The system releases a killed one's lock.
            _remove(lock.with_suffix(""))
            lock.unlink()
    with ExitStack() as afterwards, atomic_path(target) as partial:
        lock = Path(f"{partial}.lock")
        afterwards.callback(lock.unlink, missing_ok=True)
        afterwards.enter_context(FileLock(lock))
        yield partial


def flush_files(paths: Collection[Path]) -> None:
    """Wait until files that were not written `durable` are on the disk. Together they take far less time."""
    with ThreadPoolExecutor(_FLUSHERS) as pool:
        for group in (list(paths), list({path.parent for path in paths})):
            shares = [group[first::_FLUSHERS] for first in range(min(_FLUSHERS, len(group)))]
            list(pool.map(lambda share: list(map(_flush, share)), shares))


def _flush(path: Path) -> None:
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()
