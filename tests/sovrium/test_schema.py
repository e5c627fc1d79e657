"""The published schema: whole, in parts, and as the only guide that an assistant has."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

from mcpcore.jsonschema import Validator
from sovrium.schema import UnknownPath, publish
from sovrium.tools import SCHEMA_SIZE
from tests.sovrium.assistant import EVERYTHING, SAMPLE, Desk, changed, files_of


def test_the_whole_schema_is_draft_2020_12_with_no_private_keyword_and_nothing_left_open():
    whole = publish()
    Draft202012Validator.check_schema(whole)
    assert not re.search(r'"x-|ask for', json.dumps(whole))
    assert Draft202012Validator(whole).is_valid(EVERYTHING)
    assert not Draft202012Validator(whole).is_valid(changed(EVERYTHING, "tables.0.fields.0.requried", True))


def test_every_answer_is_small_and_sound_and_every_path_that_it_names_can_be_asked_for():
    paths = [""]
    for path in paths:
        answer = publish(path, SCHEMA_SIZE)
        Validator(answer)  # refuses a malformed schema, or a reference that leads nowhere
        text = json.dumps(answer)
        assert len(text) < SCHEMA_SIZE * 1.05
        named = re.findall(r'ask for (?:the path|its path, such as) ([^"]+)"', text)
        assert path not in named
        paths += [each for each in dict.fromkeys(named) if each not in paths and each.count(".") < 4]
    assert {"components.container", "tables.views.sorts"} <= set(paths)


@pytest.mark.parametrize("section", ["", *EVERYTHING])
def test_an_answer_that_was_cut_down_still_takes_a_valid_config(section):
    assert not Validator(publish(section, SCHEMA_SIZE)).violations(EVERYTHING[section] if section else EVERYTHING)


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
    validator = Validator(publish(path))
    assert not validator.violations(fits)
    assert validator.violations(does_not)


@pytest.mark.parametrize(
    ("path", "words"), [("tables.fields.money", "one variant: single-line-text"), ("name.x", "no keys")]
)
def test_a_path_that_leads_nowhere_says_what_is_there(path, words):
    with pytest.raises(UnknownPath, match=words):
        publish(path)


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
    if missing := re.match(r"Missing key '(\w+)'", finding["message"]):
        steps.append(missing[1])
        return changed(draft, ".".join(steps), wanted.get(".".join(steps[-2:]), wanted.get(steps[-1])))
    return changed(draft, ".".join(steps), re.search(r"Did you mean '(.+)'", finding["message"])[1])
