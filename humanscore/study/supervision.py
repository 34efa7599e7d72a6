"""The methods of `Study` with which a researcher looks after labelling, as the app's pages do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from db.counts import count_action
from db.workspace import Workspace
from rollouts.utils.public import public
from rollouts.utils.wording import one_or_more

if TYPE_CHECKING:
    from humanscore.study.retirement import Retired


class Supervision:
    """A part of `Study`. Pairs are given by their numbers, and people by their names."""

    workspace: Workspace

    @public
    def retire(
        self,
        *,
        pair: int | Sequence[int] = (),
        rollout: str | int | Sequence[str | int] = (),
        reason: str = "",
        undo: bool = False,
    ) -> Retired:
        """Leave pairs or rollouts out of queues, training, rankings and exports, or `undo` that.

        A rollout is named `tracker/motion`. Labels are kept, and count again after an undo.
        """
        from humanscore.study.retirement import retire

        with self._acting() as connection:
            return retire(connection, list(map(int, one_or_more(pair))), one_or_more(rollout), reason, undo)

    @public
    def retired(self) -> Retired:
        """The pairs and rollouts that are retired."""
        from humanscore.study.retirement import list_retired

        with self.workspace.read() as connection:
            return list_retired(connection)

    @contextmanager
    def _acting(self) -> Iterator[Connection]:
        """A change after which every server works its figures out again."""
        with self.workspace.write() as connection:
            yield connection
            count_action(connection)
