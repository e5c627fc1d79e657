"""Random writes, undos, hand edits, row inserts and kills under --watch, against a model of who agreed to what."""

import itertools
import json
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import settings

from sovrium.loading import load
from sovrium.project import Project
from tests.sovrium.editing.workbench import Folder, Instance, Session, sha
from tests.support import eventually

TABLES = {"t1.yaml": 1, "t2.yaml": 2, "t3.yaml": 3}


def field(id):
    return {"id": id, "name": f"f{id}", "type": "long-text"}


class Run:
    """Every table and field has its id in its name, and every stored value says whose it is."""

    def __init__(self, path, seed):
        self.folder, self.random, self.fresh = Folder(path), random.Random(seed), itertools.count(10)
        self.values, self.seen = set(), Counter()
        self.agreed, self.agreed_before = set(), set()  # a migration may run between one check and the next step
        self.folder.save("app.yaml", json.dumps({"name": "shop", "tables": [{"$ref": name} for name in TABLES]}))
        for name, id in TABLES.items():
            table = {"id": id, "name": f"t{id}", "fields": [field(1), field(2)], "allowDestructive": id > 1}
            self.folder.save(name, json.dumps(table, indent=1))
        self.session, self.instance = Session(self.folder), Instance(self.folder, "--watch")
        self.instance.until()

    def files(self):
        return {name: self.folder.text(name) for name in ("app.yaml", *TABLES)}

    def declared(self, files):
        tables = [json.loads(files[each["$ref"]]) for each in json.loads(files["app.yaml"])["tables"]]
        return {(table["id"], each["id"]) for table in tables for each in table["fields"]}

    def edited(self, name, edits):
        document = json.loads(self.folder.text(name))
        if name == "app.yaml":
            document["tables"] = [{"$ref": each} for each in TABLES if self.random.random() < 0.8]
            return json.dumps(document)
        fields, at = document["fields"], self.random.randrange(len(document["fields"]))
        match self.random.choice(edits.split()):
            case "add":
                fields.append(field(next(self.fresh)))
            case "remove" if len(fields) > 1:
                del fields[at]
            case "rename":
                fields[at]["name"] = f"f{fields[at]['id']}_{next(self.fresh)}"
            case "rename-table":
                document["name"] = f"t{document['id']}_{next(self.fresh)}"
            case "flag":
                document["allowDestructive"] = self.random.random() < 0.8
        return json.dumps(document, indent=1)  # on many lines, so that an undo can merge

    def proposal(self):
        names = self.random.sample([*TABLES, *TABLES, "app.yaml"], self.random.randint(1, 3))
        files = {name: self.edited(name, "add add remove remove rename rename-table flag") for name in names}
        first, *also = (
            {"path": n, "content": text, "expectedSha": sha(self.folder.text(n))} for n, text in files.items()
        )
        return files, {**first, "also": also, "acknowledgeDataLoss": self.random.random() < 0.35}

    def note(self, before, acknowledged):
        """An acknowledgement is for what its call removed or, if none of that is stored, for what was waiting."""
        now = self.declared(self.files())
        removed, stored = self.declared(before) - now, {value[:2] for value in self.values}
        self.agreed -= now | removed
        if acknowledged:
            self.agreed |= removed if removed & stored else removed | stored - now

    def write(self):
        before, (files, arguments) = self.files(), self.proposal()
        answer = self.session.ask("write_file", **arguments)
        assert self.files() == (before if "refused" in answer else before | files), answer
        self.seen[answer.get("refused", "written")] += 1
        self.note(before, arguments["acknowledgeDataLoss"] and "refused" not in answer)

    def killed_write(self):
        before, (files, arguments) = self.files(), self.proposal()
        self.session.ask("write_file", **arguments, dryRun=True)  # so that the kill does not find it still importing
        self.session.send(
            id="doomed", method="tools/call", params={"name": "shop_config_write_file", "arguments": arguments}
        )
        deadline = time.monotonic() + 0.05
        while not (self.folder.data / "journal").exists() and time.monotonic() < deadline:
            pass
        time.sleep(self.random.random() / 300)
        self.session.process.kill()
        self.session.close()
        self.session = Session(self.folder)
        assert self.session.ask("validate")["valid"]
        assert self.files() in (before, before | files)
        self.note(before, arguments["acknowledgeDataLoss"] and self.files() == before | files)

    def undo(self):
        before, acknowledged = self.files(), self.random.random() < 0.3
        answer = self.session.ask("undo", acknowledgeDataLoss=acknowledged)
        assert {name for name, text in self.files().items() if text != before[name]} == set(answer.get("files", ()))
        self.note(before, acknowledged and "refused" not in answer)

    def hand_edit(self):
        before, name = self.files(), self.random.choice(list(TABLES))
        self.folder.save("swap", self.edited(name, "add rename flag"))
        (self.folder.path / "swap").replace(self.folder.path / name)
        self.note(before, False)

    def kill_instance(self):
        self.instance.crash()
        self.instance.close()
        self.instance = Instance(self.folder, "--watch")
        eventually(lambda: self.instance.status() or self.instance.process.poll() is not None)

    def settle(self):
        """Give the instance time to take the files, or to refuse them."""
        wanted = load(Project(self.folder.path)).hash
        eventually(
            lambda: (
                self.instance.process.poll() is not None
                or (status := self.instance.status())["state"] == "rejected"
                or status["configHash"] == wanted
            )
        )

    def columns(self, connection):
        every = connection.execute("SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c")
        return [(table, name) for table, name in every if table[0] + name[0] == "tf"]

    def insert(self):
        with closing(sqlite3.connect(self.folder.data / "database.db")) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            for names in self.columns(connection):
                if self.random.random() < 0.6:
                    value = (*(int(name[1:].partition("_")[0]) for name in names), next(self.fresh))
                    connection.execute("INSERT INTO {} ({}) VALUES (?)".format(*names), [json.dumps(value)])
                    self.values.add(value)

    def check(self):
        with closing(sqlite3.connect(self.folder.data / "database.db")) as connection:
            connection.execute("BEGIN")
            queries = [f"SELECT {name} FROM {table} WHERE {name} NOT NULL" for table, name in self.columns(connection)]
            stored = {tuple(json.loads(text)) for query in queries for (text,) in connection.execute(query)}
        lost = self.values - stored
        assert {value[:2] for value in lost} <= self.agreed | self.agreed_before
        self.seen["dropped"] += bool(lost)
        self.values, self.agreed_before = stored, set(self.agreed)


@pytest.mark.slow
def test_the_files_are_always_one_whole_write_and_no_value_goes_without_consent_to_that_drop(tmp_path):
    seen = Counter()
    for seed in range(settings().max_examples // 33):
        run = Run(tmp_path / str(seed), seed)
        steps = {
            run.write: 8,
            run.undo: 3,
            run.hand_edit: 1,
            run.insert: 3,
            run.settle: 4,
            run.killed_write: 1,
            run.kill_instance: 0.3,
        }
        try:
            for step in [run.insert, *run.random.choices(list(steps), list(steps.values()), k=50), run.settle]:
                step()
                run.check()
        finally:
            with run.instance, run.session:
                seen += run.seen
    assert all(seen[outcome] for outcome in ("written", "data-loss", "dropped")), seen
