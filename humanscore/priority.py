"""Letting background work yield to the annotators."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def lower_priority() -> None:
    """Give this process, and those that it starts, the lowest priority."""
    psutil.Process().nice(getattr(psutil, "IDLE_PRIORITY_CLASS", 19))  # Only Windows has that class.
    if sys.platform == "linux" and os.getsid(0) == os.getpid():
        with suppress(OSError):  # Linux may share the CPU between sessions before it looks at priorities.
            Path("/proc/self/autogroup").write_text("19")
