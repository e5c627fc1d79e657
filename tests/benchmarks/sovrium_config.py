"""Reading a Sovrium config: each command from a cold start, each read tool in a live server, and how all that grows.

The project is the corpus's crm where the outside test data is at hand, and the sample CRM otherwise.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from tests.support import ROOT, SHARED, Pipe, eventually

CRM = SHARED / "corpus/sovrium/crm" if SHARED.is_dir() else ROOT / "docs/examples/crm"
C_PARSE = """
import glob, sys, yaml
for name in glob.glob(sys.argv[1] + "/**/*.yaml", recursive=True):
    with open(name, "rb") as file:
        yaml.load(file, yaml.CSafeLoader)
"""
# Time and peak memory of the work alone, with everything imported and compiled by a run on another project.
GROWTH = """
import gc, sys, time, tracemalloc
from sovrium.loading import load
from sovrium.project import Project
from sovrium.validation import validate
warm_up, project = map(Project, sys.argv[1:])
def run():
    validate(load(warm_up))
    gc.collect()  # empties the free lists, from which a small project would take its memory unseen
    tracemalloc.reset_peak()
    began, held = time.process_time(), tracemalloc.get_traced_memory()[0]
    assert validate(load(project)).valid
    return time.process_time() - began, tracemalloc.get_traced_memory()[1] - held
seconds = sorted(run()[0] for _ in range(5))[2]
tracemalloc.start()
print(seconds, run()[1])
"""


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(actions, rounds):
    """Each action's median time, from rounds in which they take turns."""
    times = [[timed(action) for action in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def run(*arguments, requests=b""):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, input=requests, check=True, capture_output=True).stdout


def main_job(project):
    """A server that is given all its requests at once, as by `printf`, and validates the project."""
    name = yaml.safe_load((project / "app.yaml").read_text("utf-8"))["name"]
    opening = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "probe", "version": "0"}}
    messages = [
        {"id": 1, "method": "initialize", "params": opening},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": f"{name}_config_validate", "arguments": {}}},
    ]
    requests = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages).encode()

    def job():
        assert b'"valid":true' in run("-m", "sovrium", "mcp", "--project", project, requests=requests)

    return job


def handshake(project):
    with Pipe("-m", "sovrium", "mcp", "--project", project) as pipe:
        pipe.initialize()
        pipe.request("tools/list")


def boot(project):
    """Until the instance has laid out a new database and is serving."""
    with (
        tempfile.TemporaryDirectory() as data,
        Pipe("-m", "sovrium", "start", "--project", project, env={"SOVRIUM_DATA_DIR": data}),
    ):
        eventually(Path(data, "status.json").exists)


def migrate(project):
    shutil.rmtree(project / ".sovrium", ignore_errors=True)
    run("-m", "sovrium", "migrate", "--project", project)


def multiplied(folder, times):
    """The CRM with each of its tables, pages and automations there several times, each copy in files of its own."""
    shutil.copytree(CRM, folder)
    app = yaml.safe_load((folder / "app.yaml").read_text("utf-8"))
    for section in ("tables", "pages", "automations"):
        for include in list(app[section]):
            original = folder / include["$ref"]
            for copy in range(1, times):
                item = yaml.safe_load(original.read_text("utf-8"))
                item["name"] += str(copy)
                item |= {
                    key: item[key] + step for key, step in (("id", 100 * copy), ("path", str(copy))) if key in item
                }
                original.with_stem(f"{original.stem}{copy}").write_text(yaml.safe_dump(item, sort_keys=False))
                app[section].append({"$ref": include["$ref"].replace(".yaml", f"{copy}.yaml")})
    (folder / "app.yaml").write_text(yaml.safe_dump(app, sort_keys=False))
    return folder


def row(label, seconds, baseline_label, baseline):
    print(f"| {label} | {seconds * 1000:.2f} | {baseline_label} | {baseline * 1000:.2f} | {seconds / baseline:.2f}x |")


def processes(project):
    actions = [
        main_job(project),
        lambda: handshake(project),
        lambda: run("-c", "import yaml, json"),
        lambda: run("-m", "sovrium", "validate", "--project", project),
        lambda: run("-c", C_PARSE, project),
    ]
    served, started, imported, validated, parsed = medians(actions, 41)
    row("`sovrium mcp`, cold: initialize, validate, exit", served, "a process that C-parses the files", parsed)
    row("`sovrium mcp`: start, initialize, tools/list", started, "`import yaml, json`", imported)
    row("`sovrium validate`, cold", validated, "a process that C-parses the files", parsed)


def other_commands(project):
    actions = {
        "`sovrium schema`": lambda: run("-m", "sovrium", "schema"),
        "`sovrium migrate`, to a new database": lambda: migrate(project),
        "`sovrium migrate --dry-run`": lambda: run("-m", "sovrium", "migrate", "--dry-run", "--project", project),
        "`sovrium start`, to a new database, and stop": lambda: boot(project),
    }
    *times, parsed = medians([*actions.values(), lambda: run("-c", C_PARSE, project)], 9)
    for label, seconds in zip(actions, times, strict=True):
        row(label, seconds, "a process that C-parses the files", parsed)


def calls(project, size):
    sources = [path.read_bytes() for path in project.rglob("*.yaml")]
    largest = max(project.glob("*/**/*.yaml"), key=lambda path: path.stat().st_size)
    original = largest.read_bytes()
    with Pipe("-m", "sovrium", "mcp", "--project", project) as pipe:
        prefix = pipe.request("tools/list")["result"]["tools"][0]["name"].rpartition("_")[0]
        actions = {
            "validate, after an edit of the largest file": lambda: pipe.call(f"{prefix}_validate"),
            "validate, unchanged": lambda: pipe.call(f"{prefix}_validate"),
            "read": lambda: pipe.call(f"{prefix}_read"),
            "schema of tables.fields": lambda: pipe.call(f"{prefix}_schema", path="tables.fields"),
            "status": lambda: pipe.call(f"{prefix}_status"),
            "": lambda: [yaml.load(source, yaml.CSafeLoader) for source in sources],
        }
        edits = iter(range(10**6))
        steps = [lambda: largest.write_bytes(original + b"# %d\n" % next(edits)), *actions.values()]
        _, *times, parsed = medians(steps, 61)
    for label, seconds in zip(actions, times, strict=False):
        row(f"live {label} ({size})", seconds, "C-parsing the files", parsed)


def growth(projects):
    print(
        "\n| Project | Files | Load and validate, ms | Growth | Peak memory, KB | Growth |\n|---|---|---|---|---|---|"
    )
    before = None
    for size, project in projects.items():
        seconds, peak = map(float, run("-c", GROWTH, ROOT / "docs/examples/crm", project).split())
        ratios = [f"{now / then:.1f}x" for now, then in zip((seconds, peak), before, strict=True)] if before else "--"
        files = len(list(project.rglob("*.yaml")))
        print(f"| {size} | {files} | {seconds * 1000:.1f} | {ratios[0]} | {peak / 1024:.0f} | {ratios[1]} |")
        before = seconds, peak


def main():
    for variable in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
        os.environ.pop(variable, None)
    with tempfile.TemporaryDirectory() as folder:
        projects = {f"{times}x": multiplied(Path(folder, str(times)), times) for times in (1, 10, 100)}
        print("| Case | ms | Baseline | ms | Ratio |\n|---|---|---|---|---|")
        processes(CRM)
        other_commands(shutil.copytree(CRM, Path(folder, "crm")))
        for size in ("1x", "10x"):
            calls(projects[size], size)
        growth(projects)


if __name__ == "__main__":
    main()
