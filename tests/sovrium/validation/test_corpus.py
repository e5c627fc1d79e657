"""Real projects, and edits of them with Sovrium's own verdicts."""

import json
import random
import re
from functools import reduce
from operator import getitem

import pytest
import yaml

from sovrium.loading import load, parse
from sovrium.project import Project
from sovrium.validation import validate
from tests.sovrium.assistant import Assistant, judge
from tests.support import SHARED, needs_shared

pytestmark = [needs_shared, pytest.mark.slow]
CORPUS = SHARED / "corpus/sovrium"
PROJECTS = sorted(path.parent for path in CORPUS.glob("*/app.yaml"))
MUTANTS = [json.loads(line) for path in CORPUS.glob("mutants.jsonl") for line in path.read_text().splitlines()]
UNREMARKABLE = [("/id", "many")]  # accepted, and no mistake: a table's id may be text


def test_the_corpus_is_whole():
    assert (len(PROJECTS), len(MUTANTS)) == (12, 216)


@pytest.mark.parametrize("project", PROJECTS, ids=lambda path: path.name)
def test_every_project_answers_all_four_tools_and_is_valid(project):
    with Assistant("--project", project) as assistant:
        verdict, read = assistant.ask("validate"), assistant.ask("read")
        assert (verdict["valid"], verdict["findings"]) == (True, [])
        assert all(notice.startswith("field-id-implicit:") for notice in verdict["notices"])
        assert read["config"] == load(Project(project)).document  # none of them holds a secret
        assert sorted(read["files"]) == sorted(str(path.resolve()) for path in project.rglob("*.yaml"))
        assert "tables" in assistant.ask("schema")["properties"]
        assert assistant.ask("status") == {"state": "not-running"}


def edited(mutant):
    """The file's new text, and the line of the edited key, or of the mapping that lost one."""
    document = parse(".yaml", (CORPUS / mutant["template"] / mutant["file"]).read_bytes()).value
    *steps, last = [int(step) if step.isdigit() else step for step in mutant["pointer"].split("/")[1:]]
    parent = reduce(getitem, steps, document)
    if mutant["op"] == "set":
        parent[last] = mutant["value"]
    elif mutant["op"] == "rename":
        parent[last := mutant["value"]] = parent.pop(mutant["pointer"].rpartition("/")[2])
    else:
        del parent[last]
    text = yaml.dump(document, Dumper=yaml.CSafeDumper, sort_keys=False)
    node, line = yaml.compose(text, yaml.CSafeLoader), 0
    for step in steps if mutant["op"] == "delete" else (*steps, last):
        key, node = (
            (node.value[step],) * 2 if isinstance(step, int) else next(p for p in node.value if p[0].value == step)
        )
        line = key.start_mark.line
    return text, line + 1


@pytest.mark.parametrize(
    "mutant", MUTANTS, ids=lambda mutant: f"{mutant['template']}:{mutant['file']}{mutant['pointer']}"
)
def test_the_verdict_on_an_edit_is_upstreams_and_points_at_the_edited_line(mutant):
    text, line = edited(mutant)
    report = validate(load(Project(CORPUS / mutant["template"]), {mutant["file"]: text.encode()}))
    assert report.valid == (mutant["valid"] and mutant.get("value") != "emaill")
    if not report.valid:
        assert any(finding.file == mutant["file"] and finding.line == line for finding in report.findings)
        assert len(report.findings) == 1 or mutant["kind"] == "duplicate-name"
    elif mutant["op"] != "delete" and (mutant["pointer"], mutant["value"]) not in UNREMARKABLE:
        places = [f"({mutant['file']}:{each}:" for each in (line, line + 1)]  # a list's item starts on the next line
        assert any(place in notice for notice in report.notices for place in places)


@pytest.mark.parametrize(("name", "release", "count"), [("pages-0.18", "0.18", 1500), ("later", "0.26", 101)])
def test_the_verdict_on_each_small_config_is_that_of_its_release(name, release, count):
    cases = [json.loads(line) for line in (CORPUS / f"{name}.jsonl").read_text("utf-8").splitlines()]
    verdicts = {case["id"]: judge(json.dumps(case["config"]), "app.json", release).valid for case in cases}
    assert len(verdicts) == count
    assert [case["id"] for case in cases if verdicts[case["id"]] != case["valid"]] == []


REFERENCE = re.compile(
    r"""(?x) \{\{ ([\w.]+) \}\} | \$ (?!ref) ([a-z]\w* (?:[.:][\w.]*\w)?)
      | (?:href|navigate|redirectTo|\ \ path|url):\ /([a-z/-]+)$ | \ value:\ ([A-Z]\w+)$"""
)


def references():
    """Each reference in the projects: its file, that file's lines, and where in which line it stands."""
    for project in PROJECTS:
        for path in sorted(project.rglob("*.yaml")):
            lines = path.read_text("utf-8").split("\n")
            for number, line in enumerate(lines):
                for found in () if line.lstrip().startswith("#") else REFERENCE.finditer(line):
                    if found.lastindex != 4 or "operator:" in lines[number - 1]:
                        yield project, path.relative_to(project).as_posix(), lines, number, found.span(found.lastindex)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_at_least_97_percent_of_references_that_are_misspelled_at_random_are_noticed(seed):
    chance, missed, total = random.Random(seed), [], 0
    for project, name, lines, number, (start, end) in references():
        line = lines[number]
        at = chance.choice([at for at in range(start, end) if line[at].isalpha()])
        typo = chance.choice(["", line[at] * 2, chance.choice("qxz".replace(line[at], ""))])
        text = "\n".join([*lines[:number], line[:at] + typo + line[at + 1 :], *lines[number + 1 :]])
        report = validate(load(Project(project), {name: text.encode()}))
        assert report.valid
        total += 1
        if not any(notice.startswith("unknown-") for notice in report.notices):
            missed.append((project.name, text.split("\n")[number].strip()))
    assert total > 150
    assert len(missed) <= total * 0.03, (total, missed)
