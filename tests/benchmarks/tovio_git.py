"""TOVIO beside `mcp-server-git`, then on very large repositories, then on protected content. Every reply is checked.

Calls are timed from outside, in the loop that an agent works in: read a file, change it, look at the status and the
diff, commit, read the log. So no timed call is a repeat of the one before. Memory is read from Linux's /proc.
"""

import compileall
import contextlib
import itertools
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

from tests.benchmarks.peers import ENVIRONMENT, HOME
from tests.benchmarks.tables import against, medians, number, print_table
from tests.support import ROOT
from tests.tovio.project import ISOLATION, Project

PEER, PEER_VERSION = "mcp-server-git", "2026.10.19"
GITPYTHON = "gitpython==3.2.1"  # The peer's library. Its 3.3.1 needs git 2.52, which many systems lack.
SIZES = {"1,500 files": (1500, 200), "100,000 files": (100_000, 200), "50,000 commits": (1500, 50_000)}
STEPS = 20
edits = itertools.count()


def path_of(index):
    return f"src/package{index // 500}/module{index // 25 % 20}/file{index % 25}.py"


def source(index, version=0):
    lines = [f"def function_{index}_{line}(value):\n    return value + {line}\n" for line in range(40)]
    return "".join([*lines[:20], f"VERSION = {version}\n", *lines[20:]])


def repository(folder, files, commits, closing):
    """A repository whose later commits are all outside src/package0, where the agents work."""
    project = Project(folder / "repository", folder / "home", closing).create(files={})

    def commit(when, contents):
        changes = (f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in contents)
        return f"commit refs/heads/main\ncommitter A <a@example.com> {when} +0000\ndata 7\nChange\n{''.join(changes)}\n"

    first = commit(0, ((path_of(index), source(index) if index < 1500 else f"N = {index}\n") for index in range(files)))
    later = (commit(step, [(path_of(500 + step % 1000), f"N = {step}\n")]) for step in range(1, commits))
    project.git("fast-import", "--quiet", stdin="".join([first, *later]).encode())
    project.git("reset", "-q", "--hard")
    return project


def after_agents(folder, closing):
    """A small repository whose whole log is of agents' commits, each of which has a signature to check."""
    project = repository(folder, 25, 1, closing)
    agent = project.hire("earlier", "**")
    for index in range(25):
        agent.commit({path_of(index): source(index, -1)})
    project.tovio("land", "earlier")
    return project


class Server:
    """A server that has been started, greeted and asked for its tools."""

    def __init__(self, command, **variables):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        began = perf_counter()
        self.process = subprocess.Popen(command, env=ENVIRONMENT | ISOLATION | variables, **pipes)
        client = {"name": "bench", "version": "0"}
        self.request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        assert b"inputSchema" in self.request("tools/list")[1]
        self.start_ms = (perf_counter() - began) * 1e3

    def close(self):
        self.process.communicate()

    def request(self, method, **params):
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        began = perf_counter()
        self.process.stdin.write(line)
        self.process.stdin.flush()
        reply = self.process.stdout.readline()
        return (perf_counter() - began) * 1e3, reply

    def ms(self, tool, expected, /, **arguments):
        elapsed, reply = self.request("tools/call", name=tool, arguments=arguments)
        assert not json.loads(reply)["result"].get("isError") and expected.encode() in reply, reply
        return elapsed

    def pss_mb(self, pid=None):
        process = Path(f"/proc/{pid or self.process.pid}")
        children = [child for path in process.glob("task/*/children") for child in path.read_text().split()]
        own = (process / "smaps_rollup").read_text().partition("Pss:")[2].split()
        return (int(own[0]) / 1024 if own else 0) + sum(map(self.pss_mb, children))


def start_tovio(project, token):
    return Server(
        [sys.executable, "-P", "-m", "tovio", "mcp", "serve"], TOVIO_REPO=str(project.path), TOVIO_TOKEN=token
    )


def tovio_step(server, index, version):
    path = path_of(index)
    times = {"read": server.ms("read_file", f"function_{index}_", path=path)}
    write = server.ms("write_file", "staged", path=path, content=source(index, version))
    times |= {"status": server.ms("status", path), "diff": server.ms("diff", f"+VERSION = {version}")}
    times["write and commit"] = write + server.ms("commit", '"verified":true', message=f"Step {version}")
    return times | {"log": server.ms("log", f"Step {version}")}


def peer_step(project, server, index, version):
    path, ms = path_of(index), partial(server.ms, repo_path=str(project.path))
    times = {"read": ms("git_show", f"function_{index}_", revision=f"HEAD:{path}")}
    (project.path / path).write_text(source(index, version))
    times |= {"status": ms("git_status", path), "diff": ms("git_diff_unstaged", f"+VERSION = {version}")}
    times["write and commit"] = ms("git_add", "staged", files=[path]) + ms(
        "git_commit", "hash", message=f"Step {version}"
    )
    return times | {"log": ms("git_log", f"Step {version}", max_count=20)}


def start_ms(start):
    with contextlib.closing(start()) as server:
        return server.start_ms


def session(start, step, files=500):
    starting = statistics.median(start_ms(start) for _ in range(3))
    with contextlib.closing(start()) as server:
        steps = [step(server, version % files, version) for version in itertools.islice(edits, 1, STEPS + 4)][3:]
        calls = {f"{name}, ms": statistics.median(each[name] for each in steps) for name in steps[0]}
        return {"start, ms": starting, **calls, "memory, MB": server.pss_mb()}


def peer_python():
    interpreter = HOME / "git-peer/bin/python"
    if not interpreter.exists():
        subprocess.run([sys.executable, "-m", "venv", HOME / "git-peer"], check=True)
    install = [interpreter, "-m", "pip", "install", f"{PEER}=={PEER_VERSION}", GITPYTHON]
    subprocess.run(install, env=ENVIRONMENT, capture_output=True, check=True)
    return interpreter


def beside_the_peer(title, project, files):
    peer = [peer_python(), "-m", "mcp_server_git", "--repository", project.path]
    measures = {
        "TOVIO": partial(session, partial(start_tovio, project, project.agent("wide", "**")), tovio_step, files),
        PEER: partial(session, partial(Server, peer), partial(peer_step, project), files),
    }
    figures = medians(3, measures)
    rows = {key: [against(figures, name, key, ours="TOVIO") for name in figures] for key in figures["TOVIO"]}
    print_table(title, list(figures), rows)


def at_scale(projects):
    starts = {
        size: partial(start_tovio, each, each.agent("narrow", "src/package0/**")) for size, each in projects.items()
    }
    measures = {size: partial(session, start, tovio_step) for size, start in starts.items()}
    print_by_size("TOVIO, with a scope of 500 files", medians(5, measures))


def print_by_size(title, figures):
    small = next(iter(SIZES))
    rows = {key: [against(figures, size, key, ours=small) for size in figures] for key in figures[small]}
    print_table(title, list(figures), rows)


def the_rest(project):
    """Each other tool and command once, on a first call, with the base checked out."""
    name, times = f"agent{next(edits)}", {}

    def command(title, *words):
        began = perf_counter()
        line = [sys.executable, "-P", "-m", "tovio", *title.split(), *words, "--json"]
        done = subprocess.run(line, cwd=project.path, env=ENVIRONMENT | project.env, capture_output=True, check=True)
        times[f"tovio {title}"] = (perf_counter() - began) * 1e3
        return json.loads(done.stdout)["result"]

    def tool(title, expected, /, **arguments):
        times[title] = server.ms(title.partition(",")[0], expected, **arguments)

    path, rival = path_of(1), project.hire(f"{name}-rival", "src/**")
    moniker, older = f"{path}#function_1_1", f"chg:{project.tip('main~150')[:12]}"
    token = command("agent new", name, "--scope", "src/package0/**", "--can-delegate")["token"]
    with contextlib.closing(start_tovio(project, token)) as server:
        tool("effective_scope", name)
        tool("status", name)
        tool("diff, of an older change", older, change=older)
        tool("list_files", path)
        tool("search_text", path, query="function_1_1(")
        tool("search_text, by pattern", path, query=r"function_1_1\b", regex=True)
        tool("provenance_graph", "Change", target=path)
        tool("search_symbols", moniker, query="function_1_1")
        tool("symbol_context", moniker, monikers=[moniker])
        tool("symbol_relations", "symbols", moniker=moniker, relation="callers")
        tool("change_impact", "dependents", monikers=[moniker])
        tool("project_context", f"{name}-rival", paths=[path])
        tool("edit_file", "staged", path=path, old_text="VERSION = ", new_text="VERSION = 1 + ")
        renamed = {"glob": "src/package0/module1/*.py", "old_text": "value", "new_text": "amount", "whole_word": True}
        tool("edit_files, 25 files", "replacements", edits=[renamed])
        tool("move_file, a directory of 25", "staged", source="src/package0/module2", destination="src/package0/moved")
        tool("diff, of the whole lane", path, lane=name)
        tool("log, of a path", "Change", path=path)
        tool("move_file", "staged", source=path_of(2), destination=path_of(2) + ".old")
        tool("delete_file", "deleted", path=path_of(3))
        tool("discard_changes", "discarded", paths=[path_of(2), path_of(2) + ".old", path_of(3)])
        tool("commit", "true", message="Ours")
        rival.commit({path: source(1, next(edits))}), project.tovio("land", f"{name}-rival")
        command("update", name)
        tool("list_conflicts", "VERSION")
        tool("resolve_conflict", "resolved", path=path, keep="ours", region=0)
        server.ms("commit", "true", message="Resolved")
        tool("issue_sub_token", "token", name="helper", scope=[path])
    for title in "log", "verify", "land", "agent reset", "agent show", "agent renew", "agent revoke":
        command(title, name)
    mistake = rival.commit({path: "a mistake"})["change_id"]
    command("obliterate", mistake, "--confirm", f"obliterate {mistake}")
    command("checkout", name, project.path.parent / "preview")
    command("convention add", "src/**", "--text", "Test it.")
    command("policy add", "vault", "--path", "src/package2/module0/**")
    newcomer = Project(project.path.parent / "newcomer", project.path.parent / "newcomer-home", None).create(files={})
    command("human add", newcomer.tovio("human", "show")["public_key"])
    project.git("init", "-q", "--bare", "../remote.git"), project.git("remote", "add", "origin", "../remote.git")
    for title in "init", "agent list", "convention list", "policy list", "human show", "audit", "sync":
        command(title)
    command("human remove", newcomer.tovio("init")["human"])
    command("policy rotate", "vault"), command("policy remove", "vault"), command("convention remove", "src/**")
    return times


def protected_reads(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    server = start_tovio(project, project.agent("keyholder", "**", grant="secrets"))
    baseline = sqlite3.connect(project.path / ".git/baseline.sqlite3", isolation_level=None)
    baseline.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (row)")

    def durable_commit():
        began = perf_counter()
        baseline.execute("INSERT INTO t VALUES (?)", ["x" * 500])
        return (perf_counter() - began) * 1e3

    with contextlib.closing(server), contextlib.closing(baseline):
        for path in "clear/file", "secrets/file":
            server.ms("write_file", "staged", path=path, content=source(0))
        server.ms("commit", '"verified":true', message="Two files")
        read = partial(server.ms, "read_file", "function_0_")
        kinds = {"clear": partial(read, path="clear/file"), "protected": partial(read, path="secrets/file")}
        rounds = [{kind: ms() for kind, ms in (kinds | {"commit": durable_commit}).items()} for _ in range(500)]
    ms = {kind: statistics.median(each[kind] for each in rounds) for kind in rounds[0]}
    extra, allowed = ms["protected"] - ms["clear"], ms["commit"] + 1
    rows = {"a clear read": ms["clear"], "a protected read": ms["protected"], "one durable SQLite commit": ms["commit"]}
    cells = {name: [number(value)] for name, value in rows.items()}
    print_table(
        "Protected content", ["ms"], cells | {"the extra, against that commit plus 1 ms": [f"{extra / allowed:.2f}x"]}
    )


def main():
    for package in "jsonrpc_stdio", "mcpcore", "tovio":  # as installing does
        compileall.compile_dir(ROOT / package, quiet=1)
    with tempfile.TemporaryDirectory() as temporary, contextlib.ExitStack() as closing:
        projects = {size: repository(Path(temporary, size), *shape, closing) for size, shape in SIZES.items()}
        os.sync()  # or the first durable commits would wait for all that was just written
        at_scale(projects)
        small = next(iter(projects.values()))
        beside_the_peer("1,500 files", small, 500)
        beside_the_peer("25 files, 25 agent commits", after_agents(Path(temporary, "agents"), closing), 25)
        protected_reads(small)
        print_by_size(
            "First calls and commands, ms", medians(1, {size: partial(the_rest, p) for size, p in projects.items()})
        )


if __name__ == "__main__":
    main()
