"""What the tests of protected files do with plain git."""

import os
import re
import subprocess

MARKER = "hunter2-5c1f"
SECRET = f"host=db.internal\npassword={MARKER}\nport=5432\n"


def shell(project, command):
    return subprocess.run(command, shell=True, cwd=project.path, env=os.environ | project.env, capture_output=True)


def succeeds(project, command):
    done = shell(project, command)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def refused(project, command):
    """What the command said as it failed."""
    done = shell(project, command)
    assert done.returncode, done
    return done.stderr.decode()


def follow_advice(project, done):
    assert done.returncode and b"staged without their seal" in done.stderr, done
    succeeds(project, re.search(rb"git add --renormalize .*", done.stderr)[0].decode())


def remote_of(project):
    return project.git("remote", "get-url", "origin")


def on_host(project):
    """Every byte of every object that the remote has."""
    return project.run_git("--git-dir", remote_of(project), "cat-file", "--batch-all-objects", "--batch").stdout


def has_configured_hooks(project):
    return project.run_git("hook", "list", "pre-applypatch").returncode != 129


def forget_configured_hooks(project):
    """Leaves a recent git with only the hooks' files, as an older one has."""
    for name in "prepare-commit-msg", "pre-applypatch", "pre-push":
        project.git("config", "--remove-section", f"hook.tovio-{name}")


def write_hook(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in ("#!/bin/sh", *lines)))
    path.chmod(0o755)
