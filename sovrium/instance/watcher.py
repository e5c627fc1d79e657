"""Notices saves by polling, which works alike on every system and however an editor saves."""

import os
import time
from collections.abc import Iterable, Iterator

from sovrium.editing import consent
from sovrium.loading import Config
from sovrium.workspace import Workspace

POLL_SECONDS = 0.05
SECONDS_PER_FILE = 0.0007  # a large project is polled less often, so that the cost stays the same
RECHECK_SECONDS = 2  # the coarsest file times, FAT's

Marks = dict[str, tuple[int, ...] | None]


def saves(workspace: Workspace, config: Config) -> Iterator[Config | None]:
    """Never ends. Gives the config each time that its files have changed and come to rest, and None in between."""
    paths = _paths(config)
    seen, loaded, recheck_at = _marks(paths), None, None
    while True:
        time.sleep(max(POLL_SECONDS, len(paths) * SECONDS_PER_FILE if seen == loaded else 0))
        previous, seen = seen, _marks(paths)
        saved = seen != loaded
        if seen != previous or not (saved or (recheck_at and time.monotonic() > recheck_at)):
            yield None
            continue
        latest = workspace.load()
        paths = _paths(latest)
        if paths <= seen.keys():
            # A second save within one tick of a coarse clock leaves the marks as they are, so look once more.
            recheck_at = time.monotonic() + RECHECK_SECONDS if saved else None
            if saved or latest.hash != config.hash:
                yield latest
            config = latest
            seen = loaded = {path: seen[path] for path in paths}
        else:  # a file that has just joined may be half written too
            seen = _marks(paths)


def _paths(config: Config) -> set[str]:
    project = config.project
    return {
        *project.root_candidates,
        project.journal,
        consent.path(project),
        *(file.path for file in config.files + config.imports),
        *config.missing,
    }


def _marks(paths: Iterable[str]) -> Marks:
    marks: Marks = {}
    for path in paths:
        try:
            status = os.stat(path)
            marks[path] = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        except OSError:
            marks[path] = None
    return marks
