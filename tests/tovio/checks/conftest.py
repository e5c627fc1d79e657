import os
import shutil

import pytest

from tovio.checks import sandbox


@pytest.fixture(params=["overlays", "copies"])
def bubblewrap(request, tmp_path, monkeypatch):
    """The installed bubblewrap, and then one that refuses the options for overlays, as those before 0.11 do."""
    monkeypatch.setattr(sandbox, "_without_overlays", set())
    if request.param == "copies":
        old = tmp_path / "old-bin/bwrap"
        old.parent.mkdir()
        old.write_text(
            '#!/bin/sh\ncase " $* " in *" --overlay-src "*) echo "bwrap: Unknown option" >&2; exit 1;; esac\n'
            f'exec "{shutil.which("bwrap")}" "$@"\n'
        )
        old.chmod(0o755)
        monkeypatch.setenv("PATH", f"{old.parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def shell(project):
    """Gives an agent a way to run any line of shell as a check."""

    def start(agent, *flags):
        project.tovio("check", "add", "sh", *flags, "--", "sh", "-c")
        return lambda line: agent.call("run_check", name="sh", arguments=[line])

    return start
