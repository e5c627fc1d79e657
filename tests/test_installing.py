"""Installs the project as its users do, and runs it from outside the checkout."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support import ROOT

MAIN_JOB = re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
PACKAGES = ["jsonrpc_stdio", "mcpcore", "sovrium", "tovio", "conformance"]


def run(*command, cwd, check=True, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


@pytest.fixture
def checkout(tmp_path):
    """A repository that holds the work tree as it is now."""
    folder = tmp_path / "checkout"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "tests", "__pycache__"))
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=folder)
    return folder


def assert_valid(reply):
    assert json.loads(reply)["result"]["structuredContent"] == {"valid": True, "findings": [], "notices": []}


@pytest.mark.installs
def test_the_readmes_first_command_runs_the_main_job(checkout):
    assert_valid(run("sh", "-c", MAIN_JOB.replace("python3", shlex.quote(sys.executable), 1), cwd=checkout).stdout)


@pytest.mark.installs
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installation_works_with_pyyaml_alone_and_tovio_with_its_extra(checkout, tmp_path, source):
    home = tmp_path / "home"
    shutil.copytree(checkout / "docs/examples", home / "docs/examples")
    run(sys.executable, "-m", "venv", "--without-pip", ".venv", cwd=home)
    commands = home / ".venv/bin"
    pip = (sys.executable, "-m", "pip", "--python", commands / "python")
    url = f"git+file://localhost{checkout}"  # an older pip wants a host in a URL that follows a name
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", checkout, cwd=tmp_path)
        [wheel] = tmp_path.glob("*.whl")
        url = wheel.as_uri()
        sources = {path for package in PACKAGES for path in (checkout / package).rglob("*") if path.is_file()}
        assert {path.relative_to(checkout).as_posix() for path in sources} <= set(zipfile.ZipFile(wheel).namelist())

    run(*pip, "install", f"mcpcore @ {url}", cwd=home)
    installed = json.loads(run(*pip, "list", "--format=json", cwd=home).stdout)
    assert {package["name"].lower() for package in installed} == {"mcpcore", "pyyaml"}
    assert_valid(run("sh", "-c", MAIN_JOB.rpartition("&&")[2], cwd=home).stdout)
    run(commands / "python", "-m", "conformance", "--", commands / "sovrium", "mcp", cwd=home / "docs/examples/crm")
    [advice] = run(commands / "tovio", "init", cwd=checkout, check=False).stderr.splitlines()
    assert "mcpcore[tovio]" in advice

    run(*pip, "install", f"mcpcore[tovio] @ {url}", cwd=home)
    env = {"PATH": f"{commands}:/usr/bin:/bin", "TOVIO_HOME": str(home / "keys")}
    run("tovio", "init", cwd=checkout, env=env)
    agent = run("tovio", "agent", "new", "reader", "--scope", "mcpcore/**", "--json", cwd=checkout, env=env)
    env |= {"TOVIO_REPO": str(checkout), "TOVIO_TOKEN": json.loads(agent.stdout)["result"]["token"]}
    search = {"name": "search_symbols", "arguments": {"query": "serve_stdio"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": search})
    assert "mcpcore/server.py#Server.serve_stdio" in run("tovio-mcp-server", cwd=home, env=env, input=request).stdout


@pytest.mark.slow
def test_a_users_server_passes_strict_type_checking_and_a_wrong_one_does_not(tmp_path):
    page = (ROOT / "docs/library/quickstart.md").read_text()
    server = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "right.py").write_text(server)
    (tmp_path / "wrong.py").write_text(server + "divide('seven')\nserver.serve_http(8000, pth='/')\n")
    mypy = (sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path / "cache")
    report = run(*mypy, "right.py", "wrong.py", cwd=tmp_path, check=False).stdout
    assert [line.partition(":")[0] for line in report.splitlines() if ": error:" in line] == ["wrong.py"] * 2, report
