"""Runs the examples of the library's pages. A page's Python blocks share a namespace, as they do for a reader."""

import importlib
import json
import os
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow

BLOCK = re.compile(r"(?P<lead>[^\n]*)\n\n```(?P<language>\w+)\n(?P<code>.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def shell(command, cwd):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)}
    return subprocess.run(command, shell=True, cwd=cwd, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/library/quickstart.md",
        "docs/library/reference.md",
        "docs/library/arguments.md",
        "docs/library/context.md",
        "docs/library/porting.md",
        "docs/library/http.md",
        "docs/library/web-frameworks.md",
        "docs/library/serving.md",
        "docs/library/embedding.md",
        "docs/library/client.md",
        "docs/library/extensions.md",
        "docs/library/testing.md",
    ],
)
def test_every_example_runs(page, tmp_path, monkeypatch):
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", module)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    blocks = [
        block
        for block in BLOCK.finditer((ROOT / page).read_text("utf-8"))
        if block["language"] in ("python", "console")
    ]
    assert blocks
    for block in blocks:
        if block["language"] == "console":
            for command, output in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", block["code"], re.MULTILINE):
                assert output in shell(command, tmp_path)
        elif saved := re.search(r"[Ss]ave this as `(\w+)\.py`", block["lead"]):
            (tmp_path / f"{saved[1]}.py").write_text(block["code"])
            shell(f"python -c 'import {saved[1]}'", tmp_path)
        else:
            exec(block["code"], vars(module))


def test_the_quickstarts_settings_for_clients_name_a_server_that_answers(tmp_path):
    blocks = {
        block["language"]: block["code"]
        for block in reversed([*BLOCK.finditer((ROOT / "docs/library/quickstart.md").read_text("utf-8"))])
    }
    (tmp_path / "calc.py").write_text(blocks["python"])
    request = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}'
    entry = json.loads(blocks["json"].replace("/home/me/calc/.venv/bin/", "").replace("/home/me/calc/", ""))
    entry = entry["mcpServers"]["calc"]
    for command in blocks["sh"].partition(" -- ")[2], " ".join([entry["command"], *entry["args"]]):
        assert '"divide"' in shell(f"echo '{request}' | {command}", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_benchmark_command_knows_a_benchmark_for_each_table_of_its_page():
    names = re.findall(r"<!-- (?!end)(\w+) -->", (ROOT / "docs/performance.md").read_text())
    assert ", ".join(names) in " ".join(shell("python -m tests.benchmarks --help", ROOT).split())
    assert all(callable(importlib.import_module(f"tests.benchmarks.{name}").main) for name in names)
