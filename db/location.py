"""Where a workspace is looked for, and where it is served. Importing this loads no database code."""

from pathlib import Path

WORKSPACE_VARIABLE = "HUMANSCORE_WORKSPACE"
DEFAULT_WORKSPACE = Path("humanscore-workspace")
DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8501
