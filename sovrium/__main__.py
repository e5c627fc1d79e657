"""Starts the `sovrium` command."""

import atexit
import gc
import sys


def start() -> int:
    # Modules and configs are many objects with few cycles, which the garbage collector would go through in vain: often
    # while they load, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from sovrium.cli import main

    return main()


if __name__ == "__main__":
    sys.exit(start())
