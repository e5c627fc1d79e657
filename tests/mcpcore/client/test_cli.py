"""The command `mcpcore`, as users run it."""

import json
import os
import subprocess
import sys

import pytest

from tests.mcpcore.client import shop
from tests.mcpcore.client.support import SHOP, scripted

pytestmark = pytest.mark.slow

MCPCORE = [sys.executable, "-m", "mcpcore"]


def run(*words, server=SHOP, stdin=subprocess.DEVNULL):
    command = [*MCPCORE, *words, *(["--", *server] if server else [])]
    done = subprocess.run(command, stdin=stdin, capture_output=True, encoding="latin-1", timeout=60)
    return done.returncode, done.stdout, done.stderr


def test_list_shows_each_kind_with_its_parameters():
    status, printed, _ = run("list")
    assert status == 0
    assert printed.startswith(
        "Tools:\n  add(a: integer, b: integer)\n      Adds two numbers.\n  echo(text: string, note?:"
    )
    assert printed.endswith("Resource templates:\n  orders://{number}\nPrompts:\n  thank(name)\n")


@pytest.mark.parametrize(
    ("words", "status", "printed"),
    [
        (["call", "add", "a=1", "b=2"], 0, "3\n"),
        (["call", "refuse"], 1, "Sold out.\n"),
        (["call", "photo"], 0, "[image, image/png, 5 bytes]\n"),
        (["read", "orders://7"], 0, "Order 7\n"),
        (["read", "stock://logo"], 0, "\x89PNG\0"),
        (["prompt", "thank", "name=7", "--protocol", "2024-11-05"], 0, "user: Thank 7.\n"),
    ],
)
def test_a_result_is_printed_for_people(words, status, printed):
    assert run(*words) == (status, printed, "")


def test_a_value_stays_text_where_the_schema_wants_a_string():
    _, printed, _ = run("call", "--json", "echo", "text=1.10", "note=true", "size=2", "tags=[1, 2]")
    assert json.loads(printed)["structuredContent"] == {"text": "1.10", "note": "true", "size": "2", "tags": [1, 2]}


def test_a_protocol_error_exits_1():
    status, printed, told = run("call", "steal", "--json")
    assert (status, json.loads(printed)["error"]["code"], told) == (
        1,
        -32602,
        "mcpcore: Unknown tool: steal (error -32602)\n",
    )


def test_a_url_takes_a_token_or_a_header():
    with shop.build().listen(0, authenticate={"secret": "ann"}.get) as listener:
        words = ["call", "add", "a=1", "b=2", "--url", listener.url]
        assert run(*words, "--token", "secret", server=None) == (0, "3\n", "")
        assert run(*words, "--header", "Authorization: Bearer secret", server=None) == (0, "3\n", "")
        status, _, told = run(*words, server=None)
    assert (status, "HTTP 401" in told) == (2, True)


@pytest.mark.parametrize(
    ("words", "server", "told"),
    [
        (["list"], None, "either with --url URL or with -- COMMAND"),
        (["list", "python", "calc.py"], None, "the server's command goes after --"),
        (["call"], SHOP, "call needs a NAME"),
        (["call", "add", "a"], SHOP, "an argument is key=value, which 'a' is not"),
        (["call", "add", "a=1", "a=2"], SHOP, "'a' is given twice"),
        (["list", "--url", "example.com"], None, "a URL starts with http"),
        (["list"], ["no-such-program-here"], "Cannot start 'no-such-program-here'"),
        (["list"], scripted("sys.exit('No database')"), "The end of its stderr:\nNo database"),
    ],
)
def test_what_goes_wrong_is_named_without_a_traceback(words, server, told):
    status, printed, stderr = run(*words, server=server)
    assert (status, printed) == (2, "")
    assert told in stderr
    assert "Traceback" not in stderr


def test_verbose_shows_logs():
    assert '"data": "Packing"' in run("call", "pack", "--verbose")[2]


def test_a_reader_that_leaves_early_causes_no_traceback():
    with subprocess.Popen([*MCPCORE, "list", "--", *SHOP], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_question_is_put_to_the_person_at_the_terminal():
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n007\ntrue\n")
    status, printed, asked = run(
        "call",
        "test_elicitation",
        "message=Who?",
        server=[sys.executable, "-m", "conformance.everything"],
        stdin=terminal,
    )
    os.close(keyboard), os.close(terminal)
    assert (status, asked) == (0, "The server asks: Who?\nAccept? [y/N] username (string): email (string): ")
    assert "username='007', email='true'" in printed
