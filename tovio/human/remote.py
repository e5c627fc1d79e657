"""Fetching and pushing the trust branch."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import time

from tovio.errors import TovioError
from tovio.git.process import decode
from tovio.git.repository import Repository
from tovio.trust.branch import BRANCH

_REF = f"refs/heads/{BRANCH}"
# An empty GIT_ASKPASS also keeps git from core.askPass and SSH_ASKPASS.
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


class Remote:
    """One of git's remotes. Given a `deadline` by `time.monotonic`, git asks nothing, and is ended if late."""

    def __init__(self, repo: Repository, name: str, deadline: float | None = None) -> None:
        self._repo, self.name, self._deadline = repo, name, deadline

    def fetch(self) -> str | None:
        """The tip of the remote's trust branch, if it has one."""
        copy = f"refs/remotes/{self.name}/{BRANCH}"
        if _REF not in self._run("ls-remote", "--", self.name, _REF).split():
            return None
        flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=", "--no-recurse-submodules"]
        if self._repo.is_shallow():
            flags.append("--depth=1000000")  # all of this one branch; --unshallow would fetch all of every branch
        self._run("fetch", *flags, "--", self.name, f"+{_REF}:{copy}")
        return self._repo.resolve(copy)

    def push(self, tip: str) -> None:
        self._run("push", "--quiet", "--no-follow-tags", "--recurse-submodules=no", "--", self.name, f"{tip}:{_REF}")

    def _run(self, *arguments: str) -> str:
        if self._deadline is None:
            return self._repo.git.run(*arguments)
        # In a session of its own, ssh has no terminal to ask on, and can be ended together with git.
        with self._repo.git.with_variables(**_NO_PROMPTS).start(*arguments, detach=True) as child:
            try:
                output, complaint = child.communicate(timeout=self._deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                raise TovioError("git", command=arguments[0], problem="the remote did not answer in time") from None
            finally:
                if sys.platform == "win32":
                    child.terminate()
                elif child.poll() is None:
                    os.killpg(child.pid, signal.SIGTERM)
        if child.returncode:
            raise TovioError("git", command=arguments[0], problem=complaint.decode(errors="replace").strip()[:2000])
        return decode(output)
