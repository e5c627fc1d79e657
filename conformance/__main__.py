"""The command line."""

import argparse
import importlib.metadata
import io
import json
import signal
import sys

from conformance import report
from conformance.driver.features import Call
from conformance.driver.process import CannotStart
from conformance.verdict import DEFAULT_TIMEOUT, judge

MAX_TIMEOUT = 3600
EPILOG = """\
example:
  python -m conformance --call add '{"a": 1, "b": 2}' -- python server.py

exit status:
  0  no MUST is broken
  1  a MUST is broken
  2  the server could not be judged, or not fully"""


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if not 0 < options.timeout <= MAX_TIMEOUT:
        parser.error(f"--timeout must be above 0 and at most {MAX_TIMEOUT}")
    calls = [_call(parser, name, text) for name, text in options.call]
    # The server has a process group of its own, so the runner must unwind, not just die, to take it along.
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        verdict = judge(options.command, calls, options.timeout)
    except CannotStart as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print(report.as_json(verdict) if options.json else report.as_text(verdict))
    return verdict.exit_status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m conformance",
        usage="%(prog)s [options] -- COMMAND...",
        description="Judge a stdio MCP server from outside, in both eras of the protocol.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", nargs="+", metavar="COMMAND", help="what starts the server")
    parser.add_argument(
        "--call",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "JSON"),
        help="really call this tool, once in each era; may be repeated (default: call none)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the longest wait for one reply, start-up included (default: %(default)g)",
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--version", action="version", version=f"conformance {_version()}")
    return parser


def _call(parser: argparse.ArgumentParser, name: str, text: str) -> Call:
    try:
        arguments = json.loads(text)
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError) as error:
        parser.error(f"--call {name}: the arguments are not JSON: {error}")
    if not isinstance(arguments, dict):
        parser.error(f"--call {name}: the arguments must be a JSON object")
    return name, arguments


def _version() -> str:
    try:
        return importlib.metadata.version("mcpcore")
    except importlib.metadata.PackageNotFoundError:
        return "(not installed)"


if __name__ == "__main__":
    sys.exit(main())
