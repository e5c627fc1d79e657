"""The command as users run it, on programs that are far from servers too."""

import ast
import json
import os
import re
import shlex
import socket
import subprocess
import sys

import pytest

from conformance.checks import CHECKS
from tests.support import ROOT

pytestmark = pytest.mark.slow

RUNNER = [sys.executable, "-m", "conformance"]
MANUAL = (ROOT / "docs/conformance.md").read_text(encoding="utf-8")


def run(*arguments, env=None):
    environment = os.environ | (env or {})
    return subprocess.run([*RUNNER, *arguments], cwd=ROOT, env=environment, capture_output=True, text=True, timeout=120)


def altered(name):
    return ["--", sys.executable, "-S", "-m", "tests.conformance.altered_server", name]


def program(code):
    return ["--", sys.executable, "-S", "-c", code]


def test_by_default_only_what_is_broken_is_printed():
    lines = run(*altered("parse-error")).stdout.splitlines()

    assert lines[2] == "WARN parse-error: A line that is not JSON gets -32700 (SHOULD, JSON-RPC 5.1)"
    assert "0 failed (MUST), 2 warned (SHOULD)" in lines[-1]
    assert len(lines) < 15


def test_a_reader_that_leaves_early_causes_no_traceback():
    command = [*RUNNER, "--verbose", *altered("nothing altered")]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as runner:
        runner.stdout.close()
        assert (runner.stderr.read(), runner.wait()) == (b"", 0)


def test_a_correct_server_gets_a_table_and_exit_0():
    done = run("--verbose", *altered("nothing altered"))

    assert (done.returncode, done.stderr) == (0, "")
    assert re.search(r"^unknown-method +pass +pass +MUST +An unknown method gets -32601$", done.stdout, re.MULTILINE)
    assert re.search(r"^batch +pass +- +MUST ", done.stdout, re.MULTILINE)
    assert "0 failed (MUST), 0 warned (SHOULD)" in done.stdout


def test_json_names_the_rule_and_the_evidence():
    done = run("--json", "--call", "add", '{"a": 1, "b": 2}', *altered("output-schema"))

    report = json.loads(done.stdout)
    assert done.returncode == report["exit_status"] == 1
    assert (report["format"], report["summary"]["fail"], report["gaps"]) == (1, 2, [])
    assert report["eras"]["legacy"] == {"revision": "2025-11-25", "not_offered": None, "breakdowns": []}
    assert next(finding for finding in report["findings"] if finding["status"] == "fail") == {
        "check": "output-schema",
        "era": "legacy",
        "status": "fail",
        "level": "MUST",
        "rule": "A tool with an outputSchema gives structuredContent that fits it",
        "source": "MCP tools, output schema",
        "details": ['"add": structuredContent.sum is "3", not of type integer'],
    }


def test_a_crash_shows_stderr_with_control_characters_spelled_out():
    done = run(*altered("answered"))

    assert done.returncode == 1
    assert "the server exited with status 1 while the runner waited for the reply to prompts/get" in done.stdout
    assert "  | RuntimeError: the server's last words \\x1b[2J\n" in done.stdout


@pytest.mark.parametrize(
    ("code", "timeout", "told"),
    [
        ("import time; time.sleep(600)", "0.2", "0.2 s passed while the runner waited for the reply to initialize"),
        ("import os, time; os.close(1); time.sleep(600)", "2", "the server closed its output"),
        ("import sys; sys.stderr.buffer.write('日本'.encode()); sys.exit(3)", "10", "  | \\u65e5\\u672c"),
        ("while True: print('y')", "10", "the server wrote over 32 MiB or 20,000 lines"),
        ("while True: print('y' * 2**16, end='')", "10", "the server wrote over 32 MiB or 20,000 lines"),
        ("import os\nwhile True: os.write(2, b'y' * 2**16)", "0.2", "0.2 s passed"),
        ("print('[' * 900 + ']' * 900)", "10", "the server nested JSON over 200 deep"),
        ("print('[' * 100_000)", "10", 'not JSON: "[[[['),
        ('import os; os.write(1, b\'{"id": "\\xe9"}\\n\')', "10", "not UTF-8"),
        ("print('{\"id\": NaN}')", "10", "NaN is not JSON"),
        ("print('{\"id\": 9}', end='')", "10", "no newline at the end"),
        ('print(\'{"level": "info"}\')', "10", "not a JSON-RPC message"),
    ],
)
def test_a_program_that_is_no_server_gets_a_short_report(code, timeout, told):
    done = run("--timeout", timeout, *program(code), env={"PYTHONIOENCODING": "ascii"})

    assert (done.returncode, done.stderr) == (1, "")
    assert "FAIL speaks-mcp" in done.stdout
    assert told in done.stdout
    assert len(done.stdout) < 12_000


def test_output_past_the_limit_is_a_gap_and_not_a_broken_rule():
    done = run(*altered("a huge resource"))

    assert done.returncode == 2
    assert "Not fully judged: legacy: the server wrote more than the runner reads" in done.stdout


def test_a_server_that_stops_reading_cannot_block_the_runner():
    calls = ["--call", "add", json.dumps({"a": "x" * 100_000})]
    done = run("--timeout", "1.5", *calls, *altered("hangs before a call"))

    assert done.returncode == 1
    assert "1.5 s passed while the runner waited for the reply to tools/call" in done.stdout


# Each process holds a connection for as long as it lives, which shows its end without a race for its id.
STUBBORN = """
import os, signal, socket, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() and {parent_exits}:
    os._exit(0)
held = socket.create_connection(("127.0.0.1", {port}))
time.sleep(600)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.parametrize(("parent_exits", "interrupt"), [(False, False), (True, False), (False, True)])
def test_no_process_is_left_behind(parent_exits, interrupt):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        code = STUBBORN.format(parent_exits=parent_exits, port=listener.getsockname()[1])
        command = [*RUNNER, "--timeout", "3" if interrupt else "0.5", *program(code)]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as runner:
            connections = [listener.accept()[0] for _ in range(1 if parent_exits else 2)]
            if interrupt:
                runner.terminate()
            assert (runner.stderr.read(), runner.wait()) == (b"", 143 if interrupt else 1)
    for connection in connections:
        with connection:
            connection.settimeout(30)
            assert connection.recv(1) == b""


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--", "no-such-program-here"], "cannot start 'no-such-program-here'"),
        (["--", "./docs"], "cannot start './docs'"),
        ([], "required: COMMAND"),
        (["--timeout", "nan", "--", "x"], "--timeout must be above 0"),
        (["--call", "add", "{a: 1}", "--", "x"], "--call add: the arguments are not JSON"),
        (["--call", "add", '{"a": NaN}', "--", "x"], "--call add: the arguments are not JSON"),
        (["--call", "add", "[1]", "--", "x"], "--call add: the arguments must be a JSON object"),
    ],
)
def test_bad_usage_is_named(arguments, told):
    done = run(*arguments)

    assert (done.returncode, done.stdout) == (2, "")
    assert told in done.stderr
    assert "Traceback" not in done.stderr


def test_help_has_an_example_and_version_comes_from_the_metadata(tmp_path):
    (tmp_path / "mcpcore-9.8.7.dist-info").mkdir()
    (tmp_path / "mcpcore-9.8.7.dist-info/METADATA").write_text("Name: mcpcore\nVersion: 9.8.7\n")

    assert run("--version", env={"PYTHONPATH": str(tmp_path)}).stdout == "conformance 9.8.7\n"
    assert "python -m conformance --call add" in run("--help").stdout


def test_the_runner_imports_only_the_standard_library():
    files = [path for path in (ROOT / "conformance").rglob("*.py") if "everything" not in path.as_posix()]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}

    assert {module.partition(".")[0] for module in modules} - sys.stdlib_module_names == {"conformance"}


def test_the_manual_lists_every_check():
    rows = [f"| `{check.name}` | {check.level} | {check.rule} | {check.source} |" for check in CHECKS]

    assert re.findall(r"^\| `[\w-]+` \| (?:MUST|SHOULD|advice) \|.*", MANUAL, re.MULTILINE) == rows


@pytest.mark.slow
@pytest.mark.parametrize("example", re.findall(r"^python -m conformance (.*)", MANUAL, re.MULTILINE))
def test_the_manuals_commands_pass(example):
    done = run(*(sys.executable if word == "python" else word for word in shlex.split(example)))

    assert done.returncode == 0, done.stdout
