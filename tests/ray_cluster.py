"""A real two-node Ray cluster that stays on loopback. Run as a script, it is the cluster."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil


@contextmanager
def two_nodes():
    """Yield the cluster's `address`, the `environment` for its clients, and its `second` node's process."""
    from tests.support import kill_tree  # Here, since the script below runs without the tests on its path.

    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp", ignore_cleanup_errors=True) as folder:
        # Even with usage statistics off, a head asks cloud metadata services where it is, unless it finds
        # this file, and reports that they are off, unless the report has nowhere to go.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        environment = os.environ | {
            "HOME": folder,
            "RAY_TMPDIR": folder,
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this means loopback only.
            "RAY_health_check_period_ms": "500",
            "RAY_health_check_initial_delay_ms": "0",
        }
        ready = Path(folder, "ready")
        cluster = psutil.Popen(
            [sys.executable, "-P", __file__, ready], env=environment, stdin=subprocess.PIPE
        )
        try:
            while not ready.exists():
                assert cluster.poll() is None, "the cluster did not start"
                time.sleep(0.1)
            address, second = ready.read_text().split()
            yield SimpleNamespace(
                address=address, environment=environment, second=psutil.Process(int(second))
            )
        finally:
            kill_tree(cluster)
            cluster.communicate()


if __name__ == "__main__":
    from ray.cluster_utils import Cluster

    size = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 80_000_000}
    nodes = Cluster(initialize_head=True, head_node_args={**size, "include_dashboard": False})
    raylet = nodes.add_node(**size).all_processes["raylet"][0].process
    Path(f"{sys.argv[1]}.new").write_text(f"{nodes.address} {raylet.pid}")
    Path(f"{sys.argv[1]}.new").rename(sys.argv[1])
    sys.stdin.read()
