"""What a human waits for with 20 lanes, and what a second `run_check` adds to its command. Every reply is checked."""

import compileall
import contextlib
import statistics
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from time import perf_counter

from tests.benchmarks.peers import ENVIRONMENT
from tests.benchmarks.tables import medians, number, print_table
from tests.benchmarks.tovio_git import path_of, repository, source, start_tovio
from tests.support import ROOT

LANES, FILES, ROUNDS = 20, 10_000, 31
UNIT = "importing AES-SIV"
BARE = "a bare bubblewrap start"
BUBBLEWRAP = "bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"


def timed(project, expected, *command):
    """A function that runs the command, and gives its time."""

    def measure():
        began = perf_counter()
        done = subprocess.run(command, cwd=project.path, env=ENVIRONMENT | project.env, capture_output=True, check=True)
        elapsed = (perf_counter() - began) * 1e3
        assert expected.encode() in done.stdout, done.stdout
        return {"ms": elapsed}

    return measure


def commands(project):
    """Each lane has three commits and a staged edit, and begins on another commit of main."""
    project.publish()
    for lane in range(LANES):
        agent = project.hire(f"agent{lane}", "src/**", task=f"Task {lane}")
        for version in range(1, 4):
            agent.commit({path_of(lane): source(lane, version)})
        agent.write(path_of(lane), source(lane, 4))
        project.commit({"NEWS": str(lane)})
    tovio = [Path(sysconfig.get_path("scripts"), "tovio")]
    unit = "from cryptography.hazmat.primitives.ciphers.aead import AESSIV"
    measures = {
        UNIT: timed(project, "", sys.executable, "-P", "-c", unit),
        "`tovio status`": timed(project, "tovio land agent19", *tovio, "status"),
        "`tovio agent list`": timed(project, "Task 19", *tovio, "agent", "list"),
        "`tovio log`": timed(project, path_of(7), *tovio, "log", "agent7"),
        "`tovio diff`": timed(project, "+VERSION = 3", *tovio, "diff", "agent7"),
        "`tovio land --dry-run`": timed(project, "Would land 3 commits", *tovio, "land", "agent7", "--dry-run"),
    }
    print_ratios(f"With {LANES} lanes", medians(ROUNDS, measures), UNIT)


def checks(project, closing):
    command = "grep", "VERSION", path_of(0)
    project.tovio("check", "add", "version", "--", *command)
    server = closing.enter_context(contextlib.closing(start_tovio(project, project.agent("checker", "**"))))
    first, versions = server.ms("run_check", "VERSION = 0", name="version"), iter(range(1, ROUNDS + 1))
    alone, own = timed(project, "VERSION", *command), []

    def after_an_edit():
        server.ms("write_file", "staged", path=path_of(0), content=source(0, version := next(versions)))
        own.append(alone()["ms"])
        return {"ms": server.ms("run_check", f"VERSION = {version}", name="version")}

    name = "what `run_check` adds after a one-file edit"
    figures = medians(ROUNDS, {BARE: timed(project, "", *BUBBLEWRAP, "true"), name: after_an_edit})
    figures[name]["ms"] -= statistics.median(own)
    print_ratios(f"A check of {FILES:,} files", figures | {"the first `run_check`": {"ms": first}}, BARE)


def print_ratios(title, figures, baseline):
    rows = {
        name: [number(each["ms"]), f"{each['ms'] / figures[baseline]['ms']:.2f}x"] for name, each in figures.items()
    }
    print_table(title, ["ms", "ratio"], rows)


def main():
    for package in "jsonrpc_stdio", "mcpcore", "tovio":
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as closing:
        project = repository(Path(folder), FILES, 200, closing)
        checks(project, closing)
        project.tovio("agent", "remove", "checker", "--force"), project.tovio("check", "remove", "version")
        commands(project)
