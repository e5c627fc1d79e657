"""Plain git on one protected file, under TOVIO and under git-crypt, which must be installed.

The unit is a Python that only imports AES-SIV, which is the least that a filter written in Python can cost.
"""

import compileall
import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

from tests.benchmarks.tables import medians, number, print_table
from tests.support import ROOT
from tests.tovio.project import Project

ROUNDS = 30
FILES = {f"src/module{index}.py": f"N = {index}\n" for index in range(200)}
SECRET = "".join(f"KEY_{index}=value\n" for index in range(40))
UNIT = [sys.executable, "-c", "from cryptography.hazmat.primitives.ciphers.aead import AESSIV"]
edits = itertools.count()


def timed(project, command):
    began = perf_counter()
    subprocess.run(command, cwd=project.path, env=os.environ | project.env, check=True, stdout=subprocess.DEVNULL)
    return (perf_counter() - began) * 1000


def commits(project, header):
    """Each edit is dated in the past, as a person's is by the time that they commit it."""
    figures = {}
    for name, path in ("protected", "secrets/db.env"), ("other", "src/module0.py"):
        (project.path / path).write_text(f"{SECRET}{name}={(edit := next(edits))}\n")
        os.utime(project.path / path, (edit + 1, edit + 1))
        figures[name] = timed(project, ["git", "commit", "-qam", "Edit"])
    assert project.blob("main:secrets/db.env").startswith(header) and not project.git("status", "--porcelain")
    return figures


def main():
    for package in "tovio", "mcpcore":
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as closing:
        ours, crypt, plain = (
            Project(Path(folder, name), Path(folder, "home"), closing).create(files=FILES) for name in "abc"
        )
        ours.tovio("policy", "add", "secrets", "--path", "secrets/**")
        crypt.tovio("uninstall"), plain.tovio("uninstall"), crypt.git("crypt", "init")
        crypt.commit({".gitattributes": "secrets/** filter=git-crypt diff=git-crypt\n"})
        for project in ours, crypt, plain:
            project.commit({"secrets/db.env": SECRET})
        measures = {
            "TOVIO": partial(commits, ours, b"tovio-sealed-"),
            "git-crypt": partial(commits, crypt, b"\0GITCRYPT"),
            "No encryption": partial(commits, plain, b"KEY_0"),
        }
        figures = medians(ROUNDS, measures | {"unit": lambda: {"ms": timed(plain, UNIT)}})
    unit = figures.pop("unit")["ms"]
    rows = {
        name: [number(row["protected"]), f"{row['protected'] / unit:.2f}", number(row["other"])]
        for name, row in figures.items()
    }
    print_table(
        "`git commit -a`", ["One protected file, ms", f"In units of {number(unit)} ms", "Another file, ms"], rows
    )


if __name__ == "__main__":
    main()
