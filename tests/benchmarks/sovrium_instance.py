"""Sovrium's write tools and instance: the cost of a database check, of a write, of a reload and of an idle watcher.

With SOVRIUM_TEST_POSTGRES set (see .ci/postgres), the checks are timed on PostgreSQL too.
"""

import json
import os
import sqlite3
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from tests.sovrium.database.databases import Ours, UpstreamPostgres, field, table
from tests.sovrium.editing.workbench import (
    ITEMS,
    ITEMS_FILE,
    ROOT_FILE,
    WRITING,
    Folder,
    Instance,
    Session,
    migrate,
    sha,
)

ROWS = 1_000_000
FIELDS = [
    field(1, "code"),
    field(2, "note", "long-text"),
    field(3, "stage", "single-select", options=["New", "Won", "Lost"]),
    field(4, "paid"),
]
FILL = f"""
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
    INSERT INTO items (code, note, stage, paid)
    SELECT CASE WHEN i < 3 THEN 'x' ELSE CAST(i AS TEXT) END, CASE WHEN i > 5 THEN 'Note ' || i END,
           CASE WHEN i < 9 THEN 'Lost' ELSE 'New' END,
           CASE WHEN i < 3 THEN 'x' WHEN i % 2 = 0 THEN 'Yes' ELSE 'false' END FROM n"""
# A change that is refused, and the condition or query that a person would write to find that out.
CHANGES = {
    "required": (2, {"required": True}, "note IS NULL"),
    "option removed": (3, {"options": ["New", "Won"]}, "stage NOT IN ('New', 'Won')"),
    "text to integer": (1, {"type": "integer"}, "CAST(CAST(code AS INTEGER) AS TEXT) <> code"),
    "text to decimal": (1, {"type": "decimal"}, "CAST(CAST(code AS NUMERIC) AS TEXT) <> code"),
    "text to checkbox": (4, {"type": "checkbox"}, "lower(paid) NOT IN ('true', 'false', 'yes', 'no', '1', '0')"),
    "unique": (
        1,
        {"unique": True},
        "SELECT count(*) FROM (SELECT 1 FROM items GROUP BY code HAVING count(*) > 1) AS d",
    ),
    "field removed": (2, {"type": "formula", "formula": "code"}, "note IS NOT NULL"),
    "required field added": (5, {"name": "more", "type": "url", "required": True}, "SELECT count(*) FROM items"),
}
POSTGRES_CONDITIONS = {
    "text to integer": "code !~ '^[+-]?[0-9]+$' OR length(code) > 9",
    "text to decimal": r"code !~ '^[+-]?\d+\.?\d*$'",
}


def timed(action, *arguments, **keywords):
    began = time.perf_counter()
    result = action(*arguments, **keywords)
    return time.perf_counter() - began, result


def medians(rounds):
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def project(path, files):
    folder = Folder(path)
    numbers = range(2, files)
    for n in numbers:
        folder.save(f"config/t{n}.yaml", ITEMS_FILE.replace("id: 1\nname: items", f"id: {n}\nname: t{n}"))
    includes = "".join(f"  - $ref: config/t{n}.yaml\n" for n in numbers)
    folder.save("app.yaml", ROOT_FILE.replace("tables:\n", "tables:\n" + includes))
    return folder


def database_checks(folder, label, db, connect, conditions):
    db.lay_out(declared := table(*FIELDS, name="items"))
    db.sql(FILL)
    db.sql("VACUUM")
    folder.save(ITEMS, json.dumps(declared))
    folder.save(".sovrium/lock", json.dumps({"pid": os.getpid()}))

    def bare(query):
        with closing(connect()) as connection:
            assert connection.execute(query).fetchone()[0] > 0

    with Session(folder, env=WRITING | {"DATABASE_URL": db.url}) as session:
        for name, (id, keys, question) in CHANGES.items():
            fields = {each["id"]: each for each in FIELDS}
            fields[id] = fields.get(id, {"id": id}) | keys
            content = json.dumps(table(*fields.values(), name="items"))
            question = conditions.get(name, question)
            query = question if question.startswith("SELECT") else f"SELECT count(*) FROM items WHERE {question}"
            rounds = []
            while len(rounds) < 3 or sum(map(sum, rounds)) < 1.5:
                seconds, answer = timed(
                    session.ask, "write_file", path=ITEMS, content=content, expectedSha=sha(folder.text(ITEMS))
                )
                assert answer["refused"] == "database-refuses"
                assert " row" in answer["message"]
                rounds.append((seconds, timed(bare, query)[0]))
            check, sql = medians(rounds)
            print(f"| {label} | {name} | {check * 1e3:.0f} | {sql * 1e3:.0f} | {check / sql:.2f}x |")


def writes(folder, files):
    def copy_durably():
        """The least that a write with a snapshot can do."""
        with tempfile.TemporaryDirectory(dir=folder.path.parent) as directory:
            began = time.perf_counter()
            for number, data in enumerate([*contents, ITEMS_FILE.encode()]):
                with open(f"{directory}/{number}", "wb", buffering=0) as stream:
                    stream.write(data)
                    os.fsync(stream.fileno())
            return time.perf_counter() - began

    def entry(path, content):
        return {"path": path, "content": content, "expectedSha": sha(folder.files().get(path, ""))}

    def ask(tool, **arguments):
        seconds, answer = timed(session.ask, tool, **arguments)
        assert "refused" not in answer
        return seconds

    contents, rounds = folder.files().values(), []
    migrate(folder)
    with Session(folder) as session:
        for number in range(9):
            reads = ask("list_files"), ask("read_file", path=ITEMS)
            write = ask("write_file", **entry(ITEMS, f"{ITEMS_FILE}# {number}"))
            # A table is renamed and moved to a new file: three files, and a migration to plan.
            also = [entry("goods.yaml", ITEMS_FILE.replace("items", "goods")), entry(ITEMS, None)]
            move = entry("app.yaml", folder.text("app.yaml").replace(ITEMS, "goods.yaml")) | {"also": also}
            moves = ask("write_file", **move, dryRun=True), ask("write_file", **move), ask("undo")
            rounds.append((*reads, write, *moves, copy_durably()))
    *calls, copy = medians(rounds)
    cells = [f"{seconds * 1e3:.1f} ({seconds / copy:.2f}x)" for seconds in calls]
    print(f"| {files} | {' | '.join(cells)} | {copy * 1e3:.1f} |")


def watching(folder, label, rows):
    def cpu_seconds():
        threads = Path(f"/proc/{instance.process.pid}/task").iterdir()
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

    http = {"MCP_ENABLED": "true", "PORT": "0", "MCP_TOKEN_ADMIN": "a" * 32}
    with Instance(folder, "--watch", env=http) as instance:
        status, delays = instance.until(), []
        if rows:
            folder.sql(FILL.replace("code, note, stage, paid", "title, note, deleted_at, updated_at"))
        for number in range(3, 12):
            time.sleep(0.1 + number * 0.013)  # so that saves fall anywhere between two polls
            folder.save(ITEMS, folder.text(ITEMS) + f"  - {{id: {number}, name: f{number}, type: url}}\n")
            seconds, status = timed(instance.in_state, "serving", after=status)
            delays.append(seconds)
        time.sleep(2.5)
        before, idle = cpu_seconds(), 6
        time.sleep(idle)
        share = (cpu_seconds() - before) / idle
    print(f"| {label} | {statistics.median(delays):.2f} | {max(delays):.2f} | {share:.2%} |")


def main():
    for variable in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
        os.environ.pop(variable, None)
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        home = Path(temporary)
        print(f"| Database, {ROWS:,} rows | Change | Whole `write_file` call, ms | Bare SQL, ms | Ratio |")
        print("|---|---|---|---|---|")
        ours = Ours(home / "rows.db")
        database_checks(project(home / "a", 2), "SQLite", ours, lambda: sqlite3.connect(ours.path), {})
        if server := os.environ.get("SOVRIUM_TEST_POSTGRES"):
            import psycopg

            admin = stack.enter_context(psycopg.connect(server, autocommit=True))
            admin.execute("CREATE DATABASE sovrium_benchmark")
            stack.callback(admin.execute, "DROP DATABASE sovrium_benchmark WITH (FORCE)")
            url = server.rpartition("/")[0] + "/sovrium_benchmark"
            db = UpstreamPostgres(url, stack.enter_context(psycopg.connect(url, autocommit=True)))
            database_checks(project(home / "a", 2), "PostgreSQL", db, lambda: psycopg.connect(url), POSTGRES_CONDITIONS)

        print(
            "\n| Files | List, ms | Read | Write | Dry run with `also` | Write with `also` | Its undo | Durable copy |"
        )
        print("|---|---|---|---|---|---|---|---|")
        for files in (20, 200):
            writes(project(home / "b", files), files)

        print(
            "\n| Project | A new field is served: median, s | Worst, s | Idle watcher, of a core |\n|---|---|---|---|"
        )
        for label, files, rows in (
            ("20 files", 20, False),
            (f"20 files, {ROWS:,} rows", 20, True),
            ("200 files", 200, False),
        ):
            watching(project(home / "c", files), label, rows)


if __name__ == "__main__":
    main()
