"""The published schema: whole, in parts, and as the only guide that an assistant has."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from mcpcore.jsonschema import Validator
from sovrium.model.app import APP
from sovrium.model.releases import RELEASES
from sovrium.model.shapes import MapOf, Record, Tagged
from sovrium.schema import UnknownPath, answer, as_text, guide, publish
from sovrium.schema.paths import Part, alternatives
from tests.sovrium.assistant import EVERYTHING, SAMPLE, Assistant, Desk, changed, files_of, judge, loaded
from tests.support import Pipe

pytestmark = pytest.mark.slow

NEW = loaded("name: a")
OLD = loaded("name: a\ntheme: {}")


def parts(release):
    """Every position of the model. What several positions share comes once for each name that it stands under."""
    found, seen = [Part(APP)], set()
    for part in found:
        for shape in alternatives(part.shape, release, into_lists=True):
            if (shape, part.general_path[-2:]) in seen:
                continue
            seen.add((shape, part.general_path[-2:]))
            if isinstance(shape, Record):
                found += [part.below(key, member) for key, member in shape.members_in(release).items()]
            elif isinstance(shape, Tagged):
                found += [part.below(name, shape.branch(name), shape.noun) for name in shape.names_in(release)]
            elif isinstance(shape, MapOf):
                found.append(part.below("*", shape.value))
    return found


def test_the_whole_schema_is_draft_2020_12_with_nothing_left_open():
    whole = publish(loaded(json.dumps(EVERYTHING)))
    assert "Ask for" not in json.dumps(whole)
    assert Validator(whole).violations(EVERYTHING) == []  # which also refuses a malformed schema
    assert Draft202012Validator(whole).is_valid(EVERYTHING)
    assert not Draft202012Validator(whole).is_valid(changed(EVERYTHING, "tables.0.fields.0.requried", True))


@pytest.mark.slow
@pytest.mark.parametrize("config", [OLD, NEW], ids=RELEASES)
def test_every_answer_is_sound_and_under_8_kb_and_every_path_that_it_names_can_be_asked_for(config):
    paths, seen = [""], set()
    for path in paths:
        schema = answer(config, path)
        Validator(schema)
        text = json.dumps(schema)
        assert len(text) < 8000, path
        named = re.findall(r"Ask for ([^ \"]+)\.[ \"]", text)
        assert path not in named
        for stem, tag in re.findall(r"ask for ([^ <]+)<(\w+)>", text):
            names = json.loads(re.search(rf'"{tag}": {{"enum": (\[.*?\])', text[: text.index(f"{stem}<")])[1])
            named += [stem + name for name in names]
        for each in named:
            if (ending := tuple(each.split(".")[-2:])) not in seen and each.count(".") < 6:
                seen.add(ending)
                paths.append(each)
    assert {"tables.fields.currency", "automations.actions.record.create"} <= set(paths)


@pytest.mark.parametrize("section", ["tables", "auth", "forms", "agents", "design", "links", "connections"])
def test_an_answer_takes_a_valid_section(section):
    value = changed(EVERYTHING, "tables.0.fields.0.searchWeight", ...)[section]
    assert Validator(answer(NEW, section)).violations(value) == []


def test_the_schema_follows_the_projects_spellings_and_a_new_project_is_of_0_26():
    assert {"theme", "design"} & set(answer(OLD)["properties"]) == {"theme"}
    assert {"theme", "design"} & set(answer(NEW)["properties"]) == {"design"}
    assert {"theme", "design"} & set(publish(loaded("name: a", release="0.18"))["properties"]) == {"theme"}


def test_the_other_releases_parts_can_be_asked_for_unless_the_project_is_held_to_one():
    assert answer(NEW, "pages.components.data-table")["$comment"] == "Sovrium release 0.18"
    with pytest.raises(UnknownPath, match="has `table` in its place"):
        answer(loaded("name: a", release="0.26"), "pages.components.data-table")


def test_a_key_in_which_many_variants_differ_is_answered_for_the_commonest():
    schema = answer(NEW, "pages.components.dataSource")
    assert schema["description"].startswith("The variants differ here, and this is pages.components.container.")
    assert "searchFields" in json.dumps(schema)


def test_every_description_belongs_to_some_key():
    used = {guide.key_of(part) for part in parts(None) if not part.noun}
    assert guide.KEYS.keys() - used == set()


# An app in which each example has all that it names.
LIBRARY = {
    **{key: guide.EXAMPLES["section"][key] for key in ("auth", "forms", "agents", "env")},
    "name": "library",
    "analytics": True,
    "tables": [
        {
            "name": "books",
            "fields": [
                {"id": 2, "name": "title", "type": "long-text"},
                {"id": 3, "name": "price", "type": "decimal"},
                {"id": 4, "name": "state", "type": "single-select", "options": ["In", "Out", "Lost"]},
                {"id": 5, "name": "shelf", "type": "relationship", "relatedTable": "shelves"},
                {"id": 6, "name": "loans", "type": "relationship", "relatedTable": "loans"},
            ],
        },
        {"name": "shelves", "fields": [{"id": 1, "name": "name", "type": "long-text"}]},
        {"name": "loans", "fields": [{"id": 1, "name": "fee", "type": "decimal"}]},
    ],
    "connections": [],
    "pages": [{"name": "books", "path": "/books", "components": [{"type": "button"}]}],
    "automations": [
        {
            "name": name,
            "trigger": {"type": "record", "table": "books", "events": ["create"]},
            "actions": [{"name": "load", "type": "data", "operator": "set", "props": {"value": "1"}}],
        }
        for name in ("new-book", "other")
    ],
}
PLACES = {
    "field type": "tables.0.fields.5",
    "component type": "pages.0.components.1",
    "UI action type": "pages.0.components.0.action",
    "trigger type": "automations.1.trigger",
    "operator": "automations.0.actions.1",
    "connection type": "connections.0",
    "form field kind": "forms.0.fields.0",
}


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("noun", PLACES)
def test_every_variant_has_a_description_and_an_example_that_is_valid_with_no_notice(noun, release):
    variants = {(part.noun, part.path[-1]): part for part in parts(release)[::-1] if part.noun.endswith(noun)}
    assert len(variants) >= 4
    for name, part in variants.items():
        assert guide.description(part), name
        report = judge(json.dumps(changed(LIBRARY, PLACES[noun], guide.example(part))), release=release)
        assert str(report) == "The config is valid.", name


@pytest.mark.parametrize("section", sorted(guide.EXAMPLES["section"].keys() - {"app"}))
def test_every_example_of_a_section_is_valid(section):
    report = judge(json.dumps(LIBRARY | {section: answer(NEW, section)["examples"][0]}))
    assert str(report) == "The config is valid."


@pytest.mark.parametrize(
    ("path", "fits", "does_not"),
    [
        ("tables.fields.currency", {"name": "a", "type": "currency", "currency": "EUR"}, {"name": "a", "type": "url"}),
        ("tables.fields.currency.currency", "EUR", "euro"),
        ("tables[0].fields.3..options", ["a"], "a"),
        ("theme.fonts.anything.weights", [400], [450]),
        ("pages.components.children.children.text.element", "h1", "div"),
        ("automations.trigger.cron", {"type": "cron", "expression": ""}, {"type": "cron"}),
        ("automations.actions.email.send.props.cc", ["a"], 1),
    ],
)
def test_a_dotted_path_steps_through_lists_maps_and_named_variants(path, fits, does_not):
    validator = Validator(publish(NEW, path))
    assert not validator.violations(fits)
    assert validator.violations(does_not)


@pytest.mark.parametrize(
    ("path", "words"), [("tables.fields.money", "one variant: single-line-text"), ("name.x", "no keys")]
)
def test_a_path_that_leads_nowhere_says_what_is_there(path, words):
    with pytest.raises(UnknownPath, match=words):
        answer(NEW, path)


def test_a_table_a_page_and_an_automation_can_be_added_from_the_tools_answers_alone(tmp_path):
    """Each draft starts empty. It gains only keys that an answer asked for, with a guess that answers mend."""
    wishes = {
        "tables": {"name": "calls", "fields": [{}], "0.name": "summary", "0.type": "long text"},
        "pages": {"name": "calls", "path": "/calls", "components": [{}], "0.type": "datatable"},
        "automations": {
            "name": "log-call",
            "trigger": {},
            "trigger.type": "records",
            "table": "call",
            "events": ["created"],
            "actions": [{}],
            "0.name": "tell",
            "0.type": "mail",
            "operator": "sent",
            "props": {},
            "to": "team@example.com",
            "subject": "A call",
            "body": "Someone called.",
        },
    }
    with Desk(tmp_path / "crm", env={"MCP_CONFIG_WRITE": 1}) as desk:
        desk.on(files_of(SAMPLE))
        for section, wanted in wishes.items():
            assert set(desk.ask("schema", path=section)["items"]["required"]) <= set(wanted)
            root = desk.ask("read_file", path=desk.ask("list_files")["files"][0]["path"])
            including = root["content"].replace(f"\n{section}:\n", f"\n{section}:\n  - $ref: {section}/new.yaml\n")
            draft, digest = {}, ""
            for _ in range(20):
                digest = desk.ask(
                    "write_file", path=f"{section}/new.yaml", content=json.dumps(draft), expectedSha=digest
                )["sha256"]
                answer = desk.ask("write_file", path=root["path"], content=including, expectedSha=root["sha256"])
                if "refused" not in answer:
                    break
                draft = mended(draft, answer["findings"][0], wanted)
        config = desk.ask("read")["config"]
        assert desk.ask("validate")["valid"]
    assert config["tables"][0]["fields"] == [{"name": "summary", "type": "long-text"}]
    assert config["pages"][0]["components"] == [{"type": "data-table"}]
    assert config["automations"][0]["trigger"] == {"type": "record", "table": "calls", "events": ["create"]}
    assert config["automations"][0]["actions"][0]["type"] == "email"


def mended(draft, finding, wanted):
    steps = re.findall(r"\w+", finding["path"])[2:]
    if missing := re.match(r"Missing key(?: '|\. It needs )(\w+)", finding["message"]):
        steps.append(missing[1])
        return changed(draft, ".".join(steps), wanted.get(".".join(steps[-2:]), wanted.get(steps[-1])))
    return changed(draft, ".".join(steps), re.search(r"Did you mean '(.+?)'", finding["message"])[1])


ASKED = [
    "",
    *("auth", "auth.roles", "tables", "tables.permissions", "tables.fields"),
    *(f"tables.fields.{name}" for name in ("relationship", "single-select", "currency", "date", "rollup")),
    *("pages", "pages.components", *(f"pages.components.{name}" for name in ("text", "table", "form", "kanban"))),
    "pages.components.form.action.crud",
    *("automations", "automations.trigger", "automations.trigger.record", "automations.trigger.cron"),
    *("automations.actions", "automations.actions.email.send", "automations.actions.record.create"),
]
BUILT = """
name: my-app
auth: {strategies: [{type: emailAndPassword}], roles: [{name: manager}, {name: clerk}], defaultRole: clerk}
tables:
  - id: 1
    name: customers
    fields:
      - {id: 1, name: name, type: single-line-text, required: true}
      - {id: 2, name: orders, type: relationship, relatedTable: orders, relationType: one-to-many, foreignKey: customer}
      - {id: 3, name: spent, type: rollup, relationshipField: orders, relatedField: total, aggregation: sum}
    permissions: {read: authenticated, delete: [manager]}
  - id: 2
    name: orders
    fields:
      - {id: 1, name: customer, type: relationship, relatedTable: customers, displayField: name}
      - {id: 2, name: stage, type: single-select, options: [New, Sent], default: New}
      - {id: 3, name: total, type: currency, currency: EUR}
      - {id: 4, name: due, type: date}
  - {id: 3, name: products, fields: [{id: 1, name: title, type: single-line-text}]}
  - id: 4
    name: lines
    fields:
      - {id: 1, name: purchase, type: relationship, relatedTable: orders, onDelete: cascade}
      - {id: 2, name: title, type: relationship, relatedTable: products}
pages:
  - name: customers
    path: /
    access: authenticated
    components:
      - {type: text, element: h1, content: Customers}
      - {type: table, dataSource: {table: customers}, columns: [{field: name, sortable: true}, {field: spent}]}
  - name: board
    path: /board
    components:
      - type: kanban
        dataSource: {table: orders}
        kanbanGroupBy: {field: stage}
        card: {children: [{type: text, content: $record.total}]}
  - name: new-order
    path: /orders/new
    access: [clerk, manager]
    components:
      - type: form
        dataSource: {table: orders}
        fields: [{field: customer}, {field: total}]
        action: {type: crud, operation: create, table: orders, onSuccess: {navigate: /board}}
automations:
  - name: first-line
    trigger: {type: record, table: orders, events: [create]}
    actions: [{name: add, type: record, operator: create, props: {table: lines, data: {title: 1}}}]
  - name: reminder
    trigger: {type: cron, expression: 0 9 * * 1}
    actions: [{name: tell, type: email, operator: send, props: {to: a@example.com, subject: Orders, body: Look}}]
"""


def test_an_app_is_built_from_an_empty_folder_on_at_most_50_kb_of_answers(tmp_path):
    """The client writes only keys and types that some answer has shown it."""
    with Assistant("--project", tmp_path, env={"MCP_CONFIG_WRITE": 1}) as client:
        with Pipe("-m", "sovrium", "mcp", "--project", tmp_path, env={"MCP_CONFIG_WRITE": 1}) as other:
            assert "Begin with sovrium_config_write_file: path app.yaml" in other.initialize()["instructions"]
        read = "".join(client.call("sovrium_config_schema", path=path)["content"][0]["text"] for path in ASKED)
        assert len(read.encode()) <= 50_000
        assert [word for word in re.findall(r"(\w+): ", BUILT) if f'"{word}":' not in read] == []
        digest = client.ask("write_file", path="app.yaml", content="name: my-app", expectedSha="")["sha256"]
        assert "refused" not in client.ask("write_file", path="app.yaml", content=BUILT, expectedSha=digest)
        assert client.ask("validate") == {"valid": True, "findings": [], "notices": []}


def test_the_printed_schema_is_the_same_json_with_each_simple_key_on_one_line():
    schema = publish(NEW, "buckets")
    assert json.loads(as_text(schema)) == schema
    assert '"maxFileSize": {"type": "integer", "minimum": 1' in as_text(schema)
