"""Where a workspace is looked for. Importing this loads no database code."""

from pathlib import Path

WORKSPACE_VARIABLE = "HUMANSCORE_WORKSPACE"
DEFAULT_WORKSPACE = Path("humanscore-workspace")
