"""Keeping `render --ahead` running for as long as the app does."""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from db.workspace import Workspace
from humanscore.jobs.runs import command
from humanscore.results.terminal import warn

FIRST_PAUSE_SECONDS = 2
LONGEST_PAUSE_SECONDS = 120


@asynccontextmanager
async def rendering_ahead(workspace: Workspace) -> AsyncIterator[None]:
    """Render in a subprocess during the block, and start it again if it dies."""
    keeper = asyncio.create_task(_keep_running(command("render", "--ahead", "-w", str(workspace.root))))
    try:
        yield
    finally:
        keeper.cancel()
        with suppress(asyncio.CancelledError):
            await keeper


async def _keep_running(arguments: list[str]) -> None:
    pause = FIRST_PAUSE_SECONDS
    while True:
        # In a session of its own, Ctrl+C reaches the server alone, which then ends the renderer.
        process = await asyncio.create_subprocess_exec(
            *arguments, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
        )
        try:
            status = await process.wait()
        finally:
            if process.returncode is None:
                process.terminate()
                await process.wait()
        warn(f"Rendering stopped with status {status}. It starts again in {pause} s.")
        await asyncio.sleep(pause)
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
