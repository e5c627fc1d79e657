"""What an editor, a type checker and `help` show of tools, resources and prompts."""

import re
import subprocess
import sys

import pytest

from mcpcore import Prompt, Resource, Server, Tool
from tests.support import ROOT

PROGRAM = """
from dataclasses import dataclass
from mcpcore import Context, Server

server = Server("s")

@dataclass
class Form:
    seats: int

@server.tool(read_only=True)
def good(context: Context) -> int:
    return context.elicit("How many?", Form).content.seats

@server.tool(readonly=True)  # wrong
def misspelled(context: Context) -> str:
    return context.elicit("How many?", Form).content.seats  # wrong

@server.resource("a://b", mime_type=5)  # wrong
def mistyped() -> None: ...
"""


@pytest.mark.slow
def test_a_type_checker_knows_the_options_and_the_type_of_a_form(tmp_path):
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", f"--cache-dir={tmp_path}", "-c", PROGRAM]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    wrong = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"<string>:(\d+): error", output))) == wrong, output


@pytest.mark.parametrize("kind", [Tool, Resource, Prompt])
def test_help_explains_every_option_and_shows_no_internals(kind):
    declared = kind(lambda: 0)
    assert set(re.findall(r"^ {4,8}(\w+): ", kind.__doc__, re.MULTILINE)) == {"function", *declared._feature._OPTIONS}
    public = {name for name in dir(declared) if not name.startswith("_")}
    assert public <= {"function", "description", "input_schema", "output_schema"}


def test_a_table_checks_what_is_merged_into_it_and_its_copy_is_a_plain_dict():
    server = Server("test")
    server.tools |= {"one": lambda: 1}
    copy = server.tools.copy()
    del server.tools["one"]
    assert type(copy) is dict
    assert isinstance(copy["one"], Tool)
    with pytest.raises(ValueError, match="cannot name a tool"):
        server.tools |= {"no name": lambda: 1}
