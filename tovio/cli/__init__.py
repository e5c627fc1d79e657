"""The programs `tovio` and `tovio-mcp-server`: their arguments, and what they print.

The work is done in the layers below, which load only once a missing package can be reported in one line.
"""

from __future__ import annotations

import gc
import os
import sys

from tovio.errors import TovioError, from_system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence


def main(arguments: Sequence[str] | None = None) -> int:
    """`tovio`."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words == ["mcp", "serve"] and not os.environ.get("TOVIO_MCP_SERVER_BIN"):
        return _reporting(_serve, "server")
    if arguments is None:  # the process is ours, so the collector need never look at what the imports make
        gc.disable()

    def parse_and_run() -> int:
        from tovio.cli.parser import parse

        options = parse(words)
        if options.command == "mcp serve":
            from tovio.cli.serving import serve_as_told

            return serve_as_told(options)
        from tovio.git.process import Discovery

        discovery = Discovery(".")
        import tovio.trust.crypto  # noqa: F401 (the slowest import, made while git is looking)
        from tovio.git.repository import Repository

        with Repository(discovery) as repo:
            from tovio.cli.runner import run  # and its reader is starting

            if arguments is None:
                gc.freeze()
                gc.enable()
            return run(repo, options)

    own_words = words[: words.index("--")] if "--" in words else words
    style = "server" if words[:2] == ["mcp", "serve"] else "json" if "--json" in own_words else "text"
    code = _reporting(parse_and_run, style)
    if arguments is None and style != "server" and not code:
        os._exit(0)  # the result is flushed and all is closed, so nobody need wait while Python takes itself apart
    return code


def serve_from_environment() -> int:
    """`tovio-mcp-server`, which is `tovio mcp serve` without the choice of another program."""
    if sys.argv[1:]:
        os.environ.pop("TOVIO_MCP_SERVER_BIN", None)
        return main(["--version"] if sys.argv[1:] == ["--version"] else ["mcp", "serve", *sys.argv[1:]])
    return _reporting(_serve, "server")


def _serve() -> int:
    gc.disable()  # until the modules are loaded, which makes no garbage
    from tovio.cli.serving import serve

    return serve()


def _reporting(command: Callable[[], int], style: str) -> int:
    """Run a command, and give any failure as an envelope. A server's stdout is its client's, so it uses stderr."""
    try:
        return command()
    except TovioError as failure:
        error = failure
    except ModuleNotFoundError as missing:
        error = TovioError("missing-extra", module=missing.name)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 1
    except (OSError, RecursionError) as failure:
        error = from_system(failure)
    except KeyboardInterrupt:
        return 130
    import json

    if style == "json":
        print(json.dumps({"error": error.envelope}))
    elif style == "server":
        print(json.dumps(error.envelope), file=sys.stderr)
    else:
        from tovio.cli.printing import error_text

        print(error_text(error), file=sys.stderr)
    return error.exit_code
