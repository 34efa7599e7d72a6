"""The process behind a `call`: it runs one function, and saves the result beside the run's log."""

import json
import sys
from pathlib import Path
from pkgutil import resolve_name

from db.workspace import Workspace
from rollouts.utils.errors import HumanScoreError
from rollouts.utils.public import messages_as_written

if __name__ == "__main__":
    _, log, function, *arguments = sys.argv
    try:
        with messages_as_written():
            result = resolve_name(function)(Workspace(Path.cwd()), *map(json.loads, arguments))
    except (HumanScoreError, OSError) as error:
        sys.exit(str(error))
    Path(log).with_suffix(".json").write_text(json.dumps(result))
