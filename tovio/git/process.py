"""Running git: once, as a stream, or as a child that stays. Knows nothing of what the commands mean."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from subprocess import DEVNULL, PIPE

from tovio.errors import TovioError

_HOOKS = (
    "reference-transaction",
    "post-index-change",
    "post-checkout",
    "post-merge",
    "pre-push",
)  # that we could set off
_SETTINGS = (
    "core.fsync=all",  # by default git syncs neither loose objects nor refs
    "core.fsyncMethod=fsync",
    f"core.hooksPath={os.devnull}",
    *(f"hook.{name}.enabled=false" for name in _HOOKS),  # a recent git also finds hooks in its configuration
    "core.fsmonitor=false",
    "core.warnAmbiguousRefs=false",  # so that a full ref name is looked up once, not under every prefix
    "core.filesRefLockTimeout=3000",  # `git pack-refs` holds each ref's lock for a moment
    "reftable.lockTimeout=3000",
    "gc.auto=0",
    "maintenance.auto=false",
)
_COMMAND = ("git", "--no-replace-objects", *(word for s in _SETTINGS for word in ("-c", s)))
# These give git its settings, its user and the way to a remote. Any other could point it at another repository.
_INHERITED = ("GIT_CONFIG_", "GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_EXEC_PATH", "GIT_SSH", "GIT_SSL_", "GIT_ASKPASS",
              "GIT_TERMINAL_PROMPT", "GIT_CEILING_DIRECTORIES", "GIT_DISCOVERY_ACROSS_FILESYSTEM", "GIT_HTTP_",
              "GIT_PROXY_", "GIT_ALLOW_PROTOCOL", "GIT_ATTR_NOSYSTEM")  # fmt: skip
_WITHHELD = ("GIT_", "TOVIO_TOKEN", "TOVIO_MCP_BEARER")


def decode(data: bytes) -> str:
    """Git's bytes as text, such that `encode` gives them back even if they are not UTF-8."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


class Git:
    """Git in one directory. `variables` are added to its environment."""

    def __init__(self, directory: str, **variables: str) -> None:
        self.directory, self._variables = directory, variables
        inherited = {k: v for k, v in os.environ.items() if k.startswith(_INHERITED) or not k.startswith(_WITHHELD)}
        self._environment = inherited | {"GIT_LITERAL_PATHSPECS": "1"} | variables

    def with_variables(self, **variables: str) -> Git:
        return Git(self.directory, **self._variables | variables)

    def start(self, *arguments: str, stderr: int | None = PIPE, detach: bool = False) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                [*_COMMAND, "-C", self.directory, *arguments],
                stdin=PIPE,
                stdout=PIPE,
                stderr=stderr,
                env=self._environment,
                start_new_session=detach,
            )
        except OSError as error:
            raise TovioError("git", command=arguments[0], problem=f"cannot be started ({error})") from None

    def run(self, *arguments: str, stdin: bytes = b"", no: tuple[int, ...] = ()) -> str:
        """What the command prints, without its last line end. `no` are exit codes that are answers, not failures."""
        return _output(arguments[0], self.start(*arguments), stdin, no)

    def begin(self, *arguments: str, no: tuple[int, ...] = ()) -> Callable[[], str]:
        """Start a command that runs while the caller goes on. The function that is returned waits for its output."""
        child = self.start(*arguments)
        return lambda: _output(arguments[0], child, no=no)

    def begin_users_setting(self, name: str) -> Callable[[], str | None]:
        """As `begin`, for the value, taken as a path, of a setting that our own commands override."""
        listing = self.begin("config", "-z", "--show-scope", "--type=path", "--get-all", name)

        def value() -> str | None:
            fields = listing().split("\0")
            rows = zip(fields[::2], fields[1::2], strict=False)
            values = [value for scope, value in rows if scope != "command" or f"{name}={value}" not in _SETTINGS]
            return values[-1] if values else None

        return value

    def succeeds(self, *arguments: str) -> bool:
        child = self.start(*arguments, stderr=DEVNULL)
        child.communicate()
        return child.returncode == 0

    def lines(self, *arguments: str) -> Iterator[str]:
        """The command's lines as they come. It is ended if the reader stops early."""
        with self.start(*arguments) as child:
            assert child.stdout and child.stderr
            try:
                for line in child.stdout:
                    yield decode(line).rstrip("\n")
                if child.wait():
                    raise _failure(arguments[0], child.stderr.read(), child.returncode)
            finally:
                child.kill()


class Child:
    """A git command that answers requests for as long as we live. If it dies, the next request starts it again."""

    def __init__(self, git: Git, *arguments: str, stderr: int | None = PIPE) -> None:
        self._git, self._arguments, self._stderr = git, arguments, stderr
        self._process: subprocess.Popen[bytes] | None = None
        self.was_killed = False  # whether the last process to end did so by a signal

    def start(self) -> None:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            # Out of our process group, a child that holds a ref's lock outlives a kill long enough to release it.
            self._process = self._git.start(*self._arguments, stderr=self._stderr, detach=True)

    def send(self, request: bytes) -> None:
        self.start()
        assert self._process and self._process.stdin
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
        except OSError:
            raise self._death() from None

    def line(self) -> bytes:
        assert self._process and self._process.stdout
        line = self._process.stdout.readline()
        if not line.endswith(b"\n"):
            raise self._death()
        return line

    def read(self, size: int) -> bytes:
        assert self._process and self._process.stdout
        data = self._process.stdout.read(size)
        if len(data) < size:
            raise self._death()
        return data

    def stop(self) -> None:
        """End the child, whatever it still had to say."""
        if self._process:
            self._process.terminate()  # at which, unlike at a kill, git removes its lock files
            self._death()

    def _death(self) -> TovioError:
        assert self._process
        process, self._process = self._process, None
        _, complaint = process.communicate()
        self.was_killed = process.returncode < 0
        return _failure(self._arguments[0], complaint or b"", process.returncode)


class Discovery:
    """Git's search for the repository that a directory lies in. It runs while its maker does something else.

    A directory that `is_named`, as one in GIT_DIR is, may be a bare repository under `safe.bareRepository=explicit`.
    """

    def __init__(self, directory: str, is_named: bool = False, /, **variables: str) -> None:
        self.directory, self.variables = os.path.abspath(directory), variables
        named = os.environ.get("GIT_DIR")
        self._named = self.directory if is_named else named and os.path.abspath(named)
        self._child = self._start()

    def result(self) -> tuple[str, str, str | None]:
        """The common directory, the hash function, and the way up to the top of the work tree if there is one."""
        try:
            answers = _output("rev-parse", self._child)
        except TovioError as error:
            if not self._named or "safe.bareRepository" not in str(error):
                raise
            self.variables = self.variables | {"GIT_DIR": self._named}
            answers = _output("rev-parse", self._start())
        common_directory, algorithm, is_bare, *up = answers.split("\n")
        return os.path.normpath(common_directory), algorithm, up[0] if up and is_bare == "false" else None

    def _start(self) -> subprocess.Popen[bytes]:
        questions = "--git-common-dir", "--show-object-format", "--is-bare-repository", "--show-cdup"
        return Git(self.directory, **self.variables).start("rev-parse", "--path-format=absolute", *questions)


def _output(command: str, child: subprocess.Popen[bytes], stdin: bytes = b"", no: tuple[int, ...] = ()) -> str:
    output, complaint = child.communicate(stdin)
    if child.returncode not in (0, *no):
        raise _failure(command, complaint, child.returncode)
    return decode(output).removesuffix("\n")


def _failure(command: str, complaint: bytes, status: int) -> TovioError:
    problem = complaint.decode(errors="replace").strip()[:2000] or f"ended with status {status}"
    return TovioError("git", command=command, problem=problem)
