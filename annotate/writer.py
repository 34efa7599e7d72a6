"""The line in which a server's writes wait. Those that wait together share one commit to disk."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from sqlalchemy import Connection

from db.workspace import Workspace

Value = TypeVar("Value")
_Write = tuple[Callable[[Connection], Any], Future[Any]]
_MOST_TOGETHER = 32


class Writer:
    """Runs writes in order of arrival, on a thread of its own."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._waiting = workspace, deque[_Write]()
        self._turn, self._thread = asyncio.Lock(), CapacityLimiter(1)

    async def write(self, change: Callable[[Connection], Value]) -> Value:
        """What `change` returns, once it is on disk. It may be rolled back and run again."""
        self._waiting.append((change, outcome := Future[Value]()))
        async with self._turn:
            while not outcome.done():
                await to_thread.run_sync(self._commit_waiting, limiter=self._thread)
        return outcome.result()

    def _commit_waiting(self) -> None:
        self._commit([self._waiting.popleft() for _ in range(min(len(self._waiting), _MOST_TOGETHER))])

    def _commit(self, writes: Sequence[_Write]) -> None:
        """If one fails, each is tried alone, so that it takes no other with it."""
        try:
            with self._workspace.write() as connection:
                values = [change(connection) for change, _ in writes]
        except Exception as error:
            if len(writes) == 1:
                writes[0][1].set_exception(error)
            else:
                for write in writes:
                    self._commit([write])
        else:
            for (_, outcome), value in zip(writes, values, strict=True):
                outcome.set_result(value)
