"""The tool functions of five public servers register, with the arguments and descriptions that they have at home."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT

pytestmark = [pytest.mark.installs, pytest.mark.slow]


@pytest.mark.parametrize(
    "servers",
    [
        {"atlassian": ("mcp-atlassian==0.23.1", 98)},  # it needs an older SDK than the others
        {
            "fetch": ("mcp-server-fetch==2026.10.24", 1),
            "aws_documentation": ("awslabs.aws-documentation-mcp-server==1.2.3", 7),
            "excel": ("excel-mcp-server==2.2.2", 46),
            "duckduckgo": ("duckduckgo-mcp-server==0.7.0", 3),
        },
    ],
    ids="-".join,
)
def test_every_tool_function_registers_unchanged(servers, tmp_path):
    packages = [package for package, _ in servers.values()]
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-compile",
        "--no-warn-conflicts",
        "--target",
        tmp_path,
    ]
    subprocess.run([*install, *packages], check=True)
    script = Path(__file__).with_name("public_servers.py")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [tmp_path, ROOT]))}
    done = subprocess.run(
        [sys.executable, "-S", "-P", script, *servers], env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    reports = list(map(json.loads, done.stdout.splitlines()))
    assert [(each["tools"], each["problems"]) for each in reports] == [(count, []) for _, count in servers.values()]
