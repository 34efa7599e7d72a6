"""`python -m humanscore`."""

import sys
from pathlib import Path

# `-m` puts the working folder first on the path, where a user's db.py or render.py would hide our packages.
if not sys.flags.safe_path and Path(sys.path[0]).resolve() != Path(__file__).resolve().parents[1]:
    del sys.path[0]

from humanscore.cli import main

main()
