"""The methods of `Study` with which a researcher looks after labels and models, as the app's pages do."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from sqlalchemy import Connection

from annotate import people
from annotate.progress import label_counts
from db.counts import count_action
from db.pairs import check_pairs
from db.workspace import Workspace
from rollouts.utils.public import public
from rollouts.utils.wording import one_or_more

if TYPE_CHECKING:
    from humanscore.study.labelling.monitoring import ProgressResult, QualityResult
    from humanscore.study.labelling.people import People
    from humanscore.study.labelling.review import PairList, PairReview
    from humanscore.study.labelling.settings import StudySettings
    from humanscore.study.models.listing import Models
    from humanscore.study.retirement import FoundRollout, Retired


class Supervision:
    """A part of `Study`. Pairs are given by their numbers, and people by their names."""

    workspace: Workspace

    # Watching

    @public
    def progress(self) -> ProgressResult:
        """How much of the pool is labelled: in all, by family and by tracker pair."""
        from humanscore.study.labelling.monitoring import study_progress

        with self.workspace.read() as connection:
            return study_progress(connection)

    @public
    def quality(self, labels: str = "human") -> QualityResult:
        """Agreement, and each annotator's record with any concerns."""
        from humanscore.study.labelling.monitoring import study_quality

        with self.workspace.read() as connection:
            return study_quality(connection, labels)

    @public
    def origins(self) -> list[str]:
        """Which of `human` and `scripted` labels the study has."""
        with self.workspace.read() as connection:
            return list(label_counts(connection))

    # Pairs

    @public
    def review(self, name: str = "disputed", *, labels: str = "human") -> PairList:
        """The pairs that are disputed, agreed, settled, gold, skipped, handled or retired, or have notes."""
        from humanscore.study.labelling.review import pair_list

        with self.workspace.read() as connection:
            return pair_list(connection, name, labels)

    @public
    def review_pair(self, pair: int) -> PairReview:
        """One pair with its votes, skips and ruling."""
        from humanscore.study.labelling.review import review_pair

        with self.workspace.read() as connection:
            return review_pair(connection, int(pair))

    @public
    def settle(
        self,
        pair: int,
        verdict: str,
        *,
        by: str = "owner",
        note: str = "",
        gold: bool | None = None,
        replace: bool | int = False,
    ) -> None:
        """Give a pair the ruling `a`, `b`, `both_good` or `both_bad`, which overrides its votes.

        A pair that has a ruling is refused, unless `replace` is True or that ruling's id.
        """
        from humanscore.study.labelling.review import settle

        with self._acting() as connection:
            settle(connection, int(pair), verdict, by, note, gold, replace)

    @public
    def unsettle(self, pair: int, *, ruling: int | None = None) -> None:
        """Withdraw a pair's ruling, so that its votes count again. With `ruling`, only if that is its id."""
        from humanscore.study.labelling.review import unsettle

        with self._acting() as connection:
            unsettle(connection, int(pair), ruling)

    @public
    def gold(self, pair: int, *, undo: bool = False) -> None:
        """Check annotators against a settled pair's ruling, or stop doing so."""
        from humanscore.study.labelling.review import mark_gold

        with self._acting() as connection:
            mark_gold(connection, int(pair), not undo)

    @public
    def mark_handled(self, pair: int, *, until: float | None = None, undo: bool = False) -> None:
        """Take a pair off the lists of disputes, skips and notes, but for what came after `until`."""
        from annotate.review import set_handled

        with self._acting() as connection:
            check_pairs(connection, [int(pair)])
            set_handled(connection, int(pair), None if undo else until or time.time())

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
    def find_rollouts(self, words: str, most: int = 100) -> list[FoundRollout]:
        """The rollouts in use that have every word in their `tracker/family/motion`."""
        from humanscore.study.retirement import find_in_use

        with self.workspace.read() as connection:
            return find_in_use(connection, words, most)

    @public
    def retired(self) -> Retired:
        """The pairs and rollouts that are retired."""
        from humanscore.study.retirement import list_retired

        with self.workspace.read() as connection:
            return list_retired(connection)

    # People and settings

    @public
    def people(self) -> People:
        """Everyone, with their role, their labels and their working links."""
        from humanscore.study.labelling.people import study_people

        with self.workspace.read() as connection:
            return study_people(connection)

    @public
    def set_role(self, name: str, role: Literal["annotator", "researcher"]) -> None:
        """Change a person's role, in browsers that are signed in too."""
        with self.workspace.write() as connection:
            people.set_role(connection, people.find_person(connection, name).id, role)

    @public
    def exclude(self, name: str, *, undo: bool = False) -> None:
        """Leave a person's labels out of agreement, training, rankings and exports, or `undo` that."""
        with self._acting() as connection:
            people.set_excluded(connection, people.find_person(connection, name).id, not undo)

    @public
    def revoke(self, name: str, *, link: int | None = None) -> None:
        """End all of a person's links, or the one with this id, and sign out whoever came in by them."""
        from humanscore.study.labelling.people import revoke

        with self.workspace.write() as connection:
            revoke(connection, name, link)

    @public
    def settings(self) -> StudySettings:
        """The overlap, the rates of checks and the annotators' guide."""
        from humanscore.study.labelling.settings import read_settings

        with self.workspace.read() as connection:
            return read_settings(connection)

    @public
    def configure(self, *, seen: StudySettings | None = None, **changes: float | str) -> StudySettings:
        """Change fields of `settings()`. Given the settings as `seen`, refuse to undo another's change."""
        from humanscore.study.labelling.settings import configure

        with self._acting() as connection:
            return configure(connection, changes, seen)

    # Models

    @public
    def models(self) -> Models:
        """The study's models and their files, the latest first."""
        from humanscore.study.models.listing import study_models

        return study_models(self.workspace)

    @public
    def name_model(self, title: str, model: str | None = None) -> None:
        """Give a model, by default the latest, a title by which it can be chosen from then on."""
        from humanscore.study.models.listing import name_model

        name_model(self.workspace, model, title)

    @public
    def delete_model(self, model: str) -> None:
        """Delete a model with its reports, for good."""
        from humanscore.study.models.listing import delete_model

        delete_model(self.workspace, model)

    @contextmanager
    def _acting(self) -> Iterator[Connection]:
        """A change after which every server works its figures out again."""
        with self.workspace.write() as connection:
            yield connection
            count_action(connection)
