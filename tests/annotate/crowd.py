"""Run on a workspace, 16 processes vote until stdin closes, and print each label that was acknowledged."""

import multiprocessing
import os
import sys
from itertools import cycle
from pathlib import Path

from db.workspace import Workspace
from tests.annotate.desk_support import Seat
from tests.serving import vote

PROCESSES = 16


def label(root, name, stop):
    seat = Seat(Workspace(root), name)
    held = seat.sync()
    for choice in cycle(["left", "right"]):
        answer = vote(held[0] if held else seat.view["tasks"][-1], choice)
        held = seat.sync(answer)
        os.write(1, f"{name} {answer['task']} {answer['label']}\n".encode())
        if stop.wait(0.2):
            return


if __name__ == "__main__":
    forking = multiprocessing.get_context("fork")
    stop = forking.Event()
    crowd = [forking.Process(target=label, args=(Path(sys.argv[1]), f"p{n}", stop)) for n in range(PROCESSES)]
    for process in crowd:
        process.start()
    sys.stdin.read()
    stop.set()
    for process in crowd:
        process.join()
    sys.exit(any(process.exitcode for process in crowd))
