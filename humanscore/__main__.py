"""`python -m humanscore`."""

from humanscore.cli import main

main()
