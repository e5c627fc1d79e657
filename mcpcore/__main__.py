"""Runs the command line: `python -m mcpcore --help`."""

import sys

from .client.cli import main

if __name__ == "__main__":
    sys.exit(main())
