"""Keeping a second machine away from a SQLite file on a network disk, where two would corrupt it."""

import platform
from pathlib import Path

import psutil

from rollouts.utils.errors import HumanScoreError

_NETWORK = (
    "nfs",
    "cifs",
    "smb",
    "afs",
    "afpfs",
    "lustre",
    "gpfs",
    "beegfs",
    "ceph",
    "gluster",
    "sshfs",
    "weka",
)


def on_network_disk(path: Path) -> bool:
    """Whether the path is on a file system that several machines share."""
    system = _file_system(path)
    return any(kind in system for kind in _NETWORK)


def claim_for_this_machine(root: Path) -> None:
    """On a network disk, note the first machine to open the workspace and refuse any other."""
    if not on_network_disk(root):
        return
    claim = root / "sqlite-host"
    try:
        with claim.open("x", encoding="utf-8") as file:
            file.write(platform.node())
    except FileExistsError:
        if (host := claim.read_text(encoding="utf-8")) != platform.node():
            raise HumanScoreError(
                f"{root}: this workspace is on a network disk and in use from {host!r}, and SQLite is not "
                "safe from two machines. Move the study to PostgreSQL (`humanscore restore --database`), or "
                f"stop every command on that machine and delete {claim}."
            ) from None


def _file_system(path: Path) -> str:
    path = path.resolve()
    holding = [disk for disk in psutil.disk_partitions(all=True) if path.is_relative_to(disk.mountpoint)]
    return max(reversed(holding), key=lambda disk: len(disk.mountpoint)).fstype if holding else ""
