"""The command line."""

import argparse
import importlib.metadata
import io
import json
import os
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
    calls = [_call(parser, "--call", *words) for words in options.call]
    cancelled_calls = [_call(parser, "--cancel", *words) for words in options.cancel]
    # The server has a process group of its own, so the runner must unwind, not just die, to take it along.
    for number in signal.Signals:
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        verdict = judge(options.command, calls, options.timeout, cancelled_calls)
    except CannotStart as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(report.as_json(verdict) if options.json else report.as_text(verdict, options.verbose), flush=True)
    except BrokenPipeError:  # the reader has seen enough; Python would flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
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
    for option, text in (
        ("--call", "really call this tool in each era; may be repeated (default: call none)"),
        ("--cancel", "call this slow tool in each era, and cancel the call; may be repeated"),
    ):
        parser.add_argument(option, nargs=2, action="append", default=[], metavar=("NAME", "JSON"), help=text)
    parser.add_argument(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="the longest wait for one reply, start-up included (default: %(default)g)",
    )
    parser.add_argument("--verbose", action="store_true", help="print a row for every check")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    parser.add_argument("--version", action="version", version=f"conformance {_version()}")
    return parser


def _call(parser: argparse.ArgumentParser, option: str, name: str, text: str) -> Call:
    try:
        arguments = json.loads(text)
        json.dumps(arguments, allow_nan=False)
    except (ValueError, RecursionError) as error:
        parser.error(f"{option} {name}: the arguments are not JSON: {error}")
    if not isinstance(arguments, dict):
        parser.error(f"{option} {name}: the arguments must be a JSON object")
    return name, arguments


def _version() -> str:
    try:
        return importlib.metadata.version("mcpcore")
    except importlib.metadata.PackageNotFoundError:
        return "(not installed)"


if __name__ == "__main__":
    sys.exit(main())
