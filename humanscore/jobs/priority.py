"""Letting background work yield to the annotators."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

RENDERING, LONG_WORK = 10, 15
"""Niceness. Videos that annotators are about to need come before training and exports."""


def lower_priority(niceness: int) -> None:
    """Let this process, and those that it starts, yield the CPU."""
    with suppress(psutil.AccessDenied):  # It was lower already.
        psutil.Process().nice(
            getattr(psutil, "IDLE_PRIORITY_CLASS", niceness)
        )  # Only Windows has that class.
    if sys.platform == "linux" and os.getsid(0) == os.getpid():
        with suppress(OSError):  # Linux may share the CPU between sessions before it looks at priorities.
            Path("/proc/self/autogroup").write_text(str(niceness))
