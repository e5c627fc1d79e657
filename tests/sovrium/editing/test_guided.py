"""A client that knows nothing of the format builds on the sample CRM from the tools' answers alone."""

import json
import re
import shutil

from tests.sovrium.editing.workbench import Session
from tests.support import ROOT


def least_example(schema, document, required=()):
    """The least that a schema asks for: required keys, first choices, and the examples that it gives itself."""
    required = [*required, *schema.get("required", ())]
    if "$ref" in schema:
        return least_example(document["$defs"][schema["$ref"].rpartition("/")[2]], document, required)
    if "enum" in schema:
        return schema["enum"][0]
    if "anyOf" in schema and "properties" not in schema:
        return least_example(schema["anyOf"][0], document, required)
    match schema.get("type"):
        case "object":
            return {key: least_example(schema["properties"][key], document) for key in required}
        case "array":
            return [least_example(schema["items"], document)] * schema.get("minItems", 0)
        case "integer":
            return schema.get("minimum", 1)
    example = re.search(r"such as (\S+)", schema.get("title", ""))
    return example[1] if example else "tasks"


def test_a_table_a_page_and_an_automation_can_be_added_by_following_the_tools(folder):
    shutil.rmtree(folder.path)
    shutil.copytree(ROOT / "docs/examples/crm", folder.path)
    with Session(folder, app="crm") as session:

        def example(path, required=()):
            schema = session.ask("schema", path=path)
            return least_example(schema.get("items", schema), schema, required)

        def add(section, item):
            """As write_file's description says: the new file together with a $ref to it."""
            root = session.ask("read_file", path=session.ask("list_files")["files"][0]["path"])
            line = f"  - $ref: ./new/{section}.json\n"
            content = re.sub(rf"(?m)^{section}:\n(  - .*\n)+", lambda found: found[0] + line, root["content"])
            return session.attempt(root["path"], content, also={f"new/{section}.json": json.dumps(item)})

        description = session.tools()["crm_config_write_file"]["description"]
        assert all(advice in description for advice in ("_config_schema", "`also`", "$ref", "unused `id`"))
        before = session.ask("read")["config"]

        automation = example("automations") | {"trigger": example("automations.trigger.record")}
        required = session.ask("schema", path="automations.actions")["items"]["required"]
        automation["actions"] = [example("automations.actions.email.send", required)]
        [finding] = add("automations", automation)["findings"]
        assert (finding["sourceFile"], finding["path"]) == ("new/automations.json", "automations[1].trigger.table")
        assert automation["trigger"]["table"] not in finding["accepted"]  # so the table has to come first

        unused_id = max(table["id"] for table in before["tables"]) + 1
        table = example("tables") | {"id": unused_id, "fields": [example("tables.fields.date") | {"id": 1}]}
        page = example("pages") | {"components": [example("pages.components.text")]}
        for section, item in {"tables": table, "pages": page, "automations": automation}.items():
            assert "refused" not in add(section, item)
            assert session.ask("read")["config"][section] == [*before[section], item]
        assert session.ask("validate")["valid"]
