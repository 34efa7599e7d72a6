"""Files and folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_PREFIX = ".partial-"


@contextmanager
def atomic_path(target: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden path beside `target`, with its suffix, that replaces `target` if the block succeeds.

    The block makes a file or a folder there. Caches pass `durable=False` to skip the wait for the disk.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(8)}{target.suffix}")
    displaced = partial.with_name(f"{partial.name}.old")
    try:
        yield partial
        if durable:
            for path in (*partial.rglob("*"), partial):
                _flush(path)
        if partial.is_dir() and target.exists():
            target.rename(displaced)
        partial.replace(target)
        if durable:
            _flush(target.parent)
    finally:
        if displaced.exists() and not target.exists():
            displaced.rename(target)
        _remove(partial)
        _remove(displaced)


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
