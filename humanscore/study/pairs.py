"""Growing a study's pool of pairs."""

from itertools import islice
from random import Random

from annotate.sampling import propose_pairs
from db.pairs import ensure_pairs
from db.workspace import Workspace


def add_balanced_pairs(workspace: Workspace, count: int, seed: int = 0) -> int:
    """Add up to `count` pairs, and return how many there were to add."""
    with workspace.read() as connection:
        proposals = propose_pairs(connection, Random(seed))
    chosen = [proposal.pair for proposal in islice(proposals, count)]
    with workspace.write() as connection:
        ensure_pairs(connection, chosen)
    return len(chosen)
