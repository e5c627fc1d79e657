"""The model and its cross-checks: each row makes one mistake in a config that has everything right."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from sovrium.loading.tree import members
from sovrium.redaction import redact
from sovrium.schema import publish
from sovrium.validation import MAX_FINDINGS
from tests.sovrium.assistant import EVERYTHING, Desk, changed, fill, judge, loaded
from tests.support import ROOT

ACCOUNTS, ORDERS = "tables.0.", "tables.1."
INBOUND, CHANGED, MANY = "automations.0.actions.", "automations.1.", "automations.3.triggers."
NESTED = INBOUND + "2.props.actions.0.props.paths.1.actions.0."
FORM, AGENT, HOME = "forms.0.", "agents.0.", "pages.0.components."
GONE = ...

# Where the mistake is made, the value put there, and words of the message.
ERRORS = [
    ("$schema", "x", "Unknown property '$schema'"),
    ("description", None, "but found null"),
    ("version", 1.5, "Put quotes round it"),
    ("version", "1.0", "three parts"),
    ("name", "My Shop", "package name"),
    ("agents.0.tools.tables", [], "at least 1 item"),
    ("theme.colors.Primary", "#112233", "kebab-case name) as a key"),
    ("env.1.key", "MAPS_KEY", "Duplicate key 'MAPS_KEY'"),
    ("connections.0.$ref", "a.yaml", "must be the only key"),
    ("languages.fallback", "de", "Unknown language 'de'"),
    ("languages.translations.de", {}, "Unknown language 'de'"),
    ("auth.strategies", [{"type": "magicLink"}], "twoFactor needs"),
    ("auth.roles.1", {"name": "admin"}, "is built in"),
    ("auth.groups.1", {"name": "clerk"}, "name of the role"),
    ("auth.landingPath", GONE, "needs auth.landingPath"),
    ("auth.defaultRole", "clerc", "Did you mean 'clerk'?"),
    ("auth.scopeTables", ["orders", "orders"], "Duplicate value"),
    ("buckets.0.permissions.upload", ["boss"], "Unknown role"),
    ("tables.2", {"name": "Order", "fields": [{"name": "a", "type": "url"}]}, "'order' is a reserved word"),
    ("tables.2", {"name": "auth_x", "fields": [{"name": "a", "type": "url"}]}, "cannot start with auth_"),
    (ACCOUNTS + "fields.7", {"name": "user", "type": "url"}, "reserved word"),
    (ACCOUNTS + "fields.7", {"name": "a", "type": "long_text"}, "Did you mean 'long-text'?"),
    (ACCOUNTS + "fields.0.options", ["a"], "Unknown property 'options'"),
    (ACCOUNTS + "fields.1.relationshipField", "nowhere", "Unknown relationship field"),
    (ACCOUNTS + "fields.1.relatedField", "id", "Unknown field 'id' in table 'orders'"),
    (ACCOUNTS + "fields.2.required", GONE, "Circular relationships"),
    (ACCOUNTS + "fields.5.relatedField", "title", "'sum' needs a field of one of these types"),
    (ACCOUNTS + "fields.5.relatedField", "totl", "Did you mean 'total'?"),
    (ACCOUNTS + "fields.6.relationshipField", "account", "Unknown relationship field"),
    (ACCOUNTS + "permissions.inherit", "orders", "Circular inheritance"),
    (ACCOUNTS + "permissions.read", "admin", "Or a list of role names"),
    (ACCOUNTS + "permissions.update.1", "group:day", "Unknown group 'day'"),
    (ORDERS + "fields.1.min", 2e6, "min cannot be above"),
    (ORDERS + "fields.4.options.0", "Sent", "Duplicate option"),
    (ORDERS + "fields.5.maxSelections", 3, "number of options"),
    (ORDERS + "fields.6.formula", "(total", "do not balance"),
    (ORDERS + "fields.6.formula", ")total(", "do not balance"),
    (ORDERS + "fields.6.formula", "total + ()", "empty brackets"),
    (ORDERS + "fields.6.formula", "total * / 2", "two operators"),
    (ORDERS + "fields.6.formula", "totals * 2", "Did you mean 'total'?"),
    (ORDERS + "fields.6.formula", "band", "Circular formulas"),
    (ORDERS + "fields.6.formula", "DATEDIFF(total, total)", "Did you mean 'date_diff'?"),
    (ORDERS + "fields.6.formula", "CONCAT(title, ':)')", "inside a formula's quotes"),
    (ORDERS + "constraints", [{"name": "c", "check": "nope > 0"}], "Unknown field 'nope'"),
    (ORDERS + "constraints", [{"name": "c", "check": "(total > 0"}], "do not balance"),
    (ACCOUNTS + "constraints", [{"name": "c", "check": "revenue > 0"}], "have no column"),
    (ACCOUNTS + "constraints", [{"name": "c", "check": "sales IS NULL"}], "have no column"),
    (ORDERS + "fields.0.type", " text ", "Unknown field type ' text '. It has white space before or after it."),
    (ORDERS + "indexes.0.where", "payed IS NOT NULL", "Did you mean 'paid'?"),
    (ORDERS + "webhooks.0.url", "$env.URL", "http or https URL"),
    (ORDERS + "fields.0.type", " long-text ", "white space before or after it. Did you mean 'long-text'?"),
    (ORDERS + "fields.9.name", "owner ", "white space before or after it"),
    (ACCOUNTS + "fields.3.relatedTable", "orders\xa0", "white space before or after it"),
    (ORDERS + "fields.0.type", "\uff55\uff52\uff4c", "Did you mean 'url'?"),
    (ORDERS + "fields.0.id", "1", "Write the number without quotes"),
    (ORDERS + "fields.0.required", "yes", "Write true or false"),
    ("description", "Folded text\n", "Write >- or |- there"),
    (NESTED + "name", "each", "Duplicate step name 'each'"),
    (NESTED + "name", "send", "Duplicate step name 'send'"),
    (ORDERS + "fields.8.bucket", "other", "Unknown bucket"),
    (ORDERS + "fields.10.action", "url", "Missing key 'url'"),
    (ORDERS + "fields.11.prompt", "{{ total }}", "Unknown source field"),
    (ORDERS + "fields.12.categories.1", "a", "Duplicate value"),
    (ORDERS + "primaryKey.fields.0", "nothing", "Unknown field"),
    (ORDERS + "indexes.0.fields.0", "created_at", "Unknown field"),
    (ORDERS + "views.1.id", "1", "Duplicate id"),
    (ORDERS + "views.1.isDefault", True, "Only one view"),
    (ORDERS + "views.0.filters.and.0.or.0.field", "nothing", "Unknown field"),
    (ORDERS + "views.0.filters.and.0.or.0.operator", "contains", "checkbox"),
    (ORDERS + "views.0.sorts.0.field", "nothing", "Unknown field"),
    (ORDERS + "views.0.groupBy.field", "nothing", "Unknown field"),
    (ORDERS + "views.0.fields.0", "nothing", "Unknown field"),
    (ORDERS + "webhooks.0.payload.excludeFields", ["title"], "not both"),
    (ORDERS + "webhooks.0.payload.includeFields.0", "created_at", "Unknown field"),
    (ORDERS + "aiAccess.whitelistFields", GONE, "Missing key 'whitelistFields'"),
    (INBOUND + "0.props.connection", "chats", "Unknown connection"),
    (INBOUND + "0.operator", "send", "Unknown http operator 'send'"),
    (INBOUND + "0.operator", GONE, "Missing key 'operator': the http operator"),
    (INBOUND + "0.type", GONE, "Missing key 'type': the action type"),
    (INBOUND + "0.type", "htp", "Unknown action type 'htp'. Did you mean 'http'?"),
    (INBOUND + "0.name", GONE, "Missing key 'name'"),
    (INBOUND + "1.$ref", "sing", "Unknown action template"),
    (NESTED + "props.table", "order", "Unknown table"),
    ("actions.1.name", "ref", "other than ref"),
    (ORDERS + "aiAccess.operations", [], "at least 1 item"),
    ("actions.1.action.props.id", GONE, "It needs id."),
    (CHANGED + "trigger", GONE, "It needs trigger."),
    (CHANGED + "trigger.watchFields.0", "nothing", "Unknown field"),
    (CHANGED + "aiAccess", True, "manual trigger"),
    (CHANGED + "actions.0.props.until", "2030", "not both"),
    (CHANGED + "actions.2.props.agent", "other", "Unknown agent"),
    (CHANGED + "actions.3.props.field", GONE, "With function: sum, it needs field"),
    ("analytics", False, "needs `analytics`"),
    ("automations.2.permissions.trigger.0", "boss", "Unknown role"),
    (MANY + "0.expression", "@daily", "five or six fields"),
    (MANY + "0.expression", "0 24 * * *", "0 to 23 as the cron hour"),
    (MANY + "0.expression", "*/0 * * * *", "cron minute"),
    (MANY + "0.expression", "0 0 * * fri-mon", "cron weekday"),
    (MANY + "0.timezone", "Europe/Pariss", "Did you mean 'Europe/Paris'?"),
    (MANY + "0.timezone", "../x", "IANA"),
    (MANY + "2.form", "other", "Unknown form"),
    (MANY + "3.automations.0", "other", "Unknown automation"),
    (MANY + "4.filter.repliesOnly", True, "not both"),
    (AGENT + "approval.required", GONE, "With mode: selective, it needs required"),
    (AGENT + "approval.required.0", "record.delete", "among the agent's tools.actions"),
    (AGENT + "approval.escalation.after", 60, "before the approval's timeout"),
    (AGENT + "approval.escalation.to", "boss", "Unknown role"),
    (AGENT + "schedule.cron", "daily", "five or six fields"),
    (AGENT + "knowledge.tables.0.fields.0", "total", "takes text fields"),
    (AGENT + "knowledge.tables.0.fields.0", "nothing", "Unknown field"),
    (FORM + "path", "/api/apply", "not under /api/"),
    (FORM + "submitTo.table", GONE, "Missing key 'table'"),
    (
        "forms.1",
        {"id": 2, "name": "b", "title": "B", "submitTo": {"storeSubmission": False}, "fields": [{"kind": "section"}]},
        "needs a table",
    ),
    (FORM + "submitTo.mapping.size", "nothing", "Unknown field"),
    (FORM + "fields.4", {"kind": "signature", "name": "title"}, "Duplicate form field"),
    (FORM + "steps", GONE, "Missing key 'steps'"),
    (FORM + "steps.0.fields.0", "nothing", "Unknown form field"),
    (FORM + "steps.0.goToWhen.0.goTo", "nothing", "Unknown step"),
    (FORM + "steps.0.goToWhen.0.when.operator", "gt", "number or a date"),
    (FORM + "fields.2.inputType", "email", "number or a date"),
    (FORM + "fields.3.visibleWhen.and.0.field", "nothing", "Unknown form field"),
    (FORM + "prefill.title", "$user.email", "public form"),
    (FORM + "availability.opensAt", "2031-01-01", "must come after"),
    (FORM + "availability.opensAt", "tomorrow", "ISO 8601"),
    ("components.0.name", GONE, "Missing key 'name'"),
    ("pages.0.access.1", "group:day", "Unknown group"),
    (HOME + "2.formRef", "other", "Unknown form"),
    (HOME + "2.fields", [{"field": "title"}], "takes its fields from that form"),
    (HOME + "2.name", "mine", "Unknown property 'name'"),
    (HOME + "3.dataSource.systemSource", "other", "Unknown system source"),
    (HOME + "4.props", {"class_name": "a"}, "camelCase"),
    (HOME + "5", "Plain words", "Expected a mapping"),
]
NOTICES = [
    ("languages.supported.2", {"code": "en", "label": "Again"}, "duplicate-language"),
    ("tables.2", {"name": "key-accounts", "fields": [{"id": 1, "name": "a", "type": "url"}]}, "same-sql-name"),
    (ACCOUNTS + "fields.0.id", GONE, "field-id-implicit: Table 'Key Accounts' has fields with no id: 'name'."),
    (ACCOUNTS + "fields.4.relationType", "one_to_many", "Did you mean 'one-to-many'?"),
    (ACCOUNTS + "fields.6.filters.field", "name", "unknown-field"),
    (ORDERS + "fields.2.displayField", "title", "in table 'Key Accounts'"),
    (ORDERS + "fields.4.default", "Old", "unknown-option"),
    (ORDERS + "fields.5.default.0", "Old", "unknown-option"),
    (ORDERS + "fields.10.automation", "other", "unknown-automation"),
    (ORDERS + "unique.0.fields.0", "nothing", "unknown-field"),
    (ORDERS + "foreignKeys.0.referencedTable", "nothing", "unknown-table"),
    (ORDERS + "foreignKeys.0.referencedFields.0", "nothing", "unknown-field"),
    (ORDERS + "rowLevelPermissions.read.when.field", "nothing", "unknown-field"),
    (ORDERS + "permissions.fields.0.read.0", "boss", "unknown-role"),
    ("buckets", GONE, "unknown-bucket"),
    ("actions.1.action.props.table", "nothing", "unknown-table"),
    (NESTED + "props.data.titel", "x", "Did you mean 'title'?"),
    (CHANGED + "trigger.condition.conditions.0.field", "nothing", "unknown-field"),
    (CHANGED + "actions.4.props.name", "other", "unknown-automation"),
    (FORM + "fieldGroups", [{"label": "A", "fields": ["nothing"]}], "unknown-form-field"),
    (HOME + "1.$ref", "other", "unknown-component"),
    (HOME + "4.dataSource.table", "accounts", "unknown-table"),
    (HOME + "4.children.2.fields.0.field", "name", "in table 'orders'"),
    (HOME + "4.children.4.formRef", "other", "unknown-form"),
    (ACCOUNTS + "fields.4.foreignKey", "acount", "Did you mean 'account'?"),
    ("pages.1.path", "/", "duplicate-page"),
]


HARMLESS = [
    ("forms.1", {"id": 2, "name": "b", "title": "B", "submitTo": {}, "fields": [{"kind": "section"}]}),
    (ORDERS + "fields.6.formula", "Round(TOTAL * 2, 1)"),
    (ORDERS + "constraints", [{"name": "c", "check": "TOTAL > 0 AND length(orders.title) < 9 AND stage <> 'nope'"}]),
    (ORDERS + "indexes.0.where", "deleted_at IS NULL AND title COLLATE NOCASE > x'00'"),
    (NESTED + "name", "one"),  # the name of a path, not of a step
]


def other_notices(report):
    return [notice for notice in report.notices if not notice.startswith("mixed-releases")]


def test_a_config_with_every_section_and_both_releases_spellings_is_valid(desk):
    verdict = desk.on(json.dumps(EVERYTHING)).ask("validate")
    assert (verdict["findings"], [notice.partition(":")[0] for notice in verdict["notices"]]) == (
        [],
        ["mixed-releases"],
    )


@pytest.mark.parametrize(("path", "value"), HARMLESS, ids=[row[0] for row in HARMLESS])
def test_what_sovrium_takes_is_valid(path, value):
    report = judge(json.dumps(changed(EVERYTHING, path, value)))
    assert (report.findings, other_notices(report)) == ([], [])


@pytest.mark.parametrize(("path", "value", "words"), ERRORS, ids=[row[0] for row in ERRORS])
def test_one_mistake_gives_one_finding(path, value, words):
    findings = judge(json.dumps(changed(EVERYTHING, path, value))).findings
    assert all(words in finding.message for finding in findings), [finding.message for finding in findings]
    assert len(findings) == (2 if words.startswith(("Duplicate", "Circular", "Only one")) else 1)  # one at each end


@pytest.mark.parametrize(("path", "value", "words"), NOTICES, ids=[row[0] for row in NOTICES])
def test_a_mistake_that_sovrium_lets_through_gives_a_notice(path, value, words):
    report = judge(json.dumps(changed(EVERYTHING, path, value)))
    assert report.valid, str(report)
    assert other_notices(report)
    assert all(words in notice for notice in other_notices(report)), report.notices


def test_what_needs_auth_says_so_unless_auth_is_only_misspelled():
    without = changed(EVERYTHING, "auth", GONE)
    needs = [finding.path[:2] for finding in judge(json.dumps(without)).findings if "`auth`" in finding.message]
    assert sorted(needs) == [("agents", 0), ("automations", 0), ("tables", 1)]
    (finding,) = judge(json.dumps(without | {"auht": EVERYTHING["auth"]})).findings
    assert finding.message.startswith("Unknown property 'auht'. Did you mean 'auth'?")


def test_findings_of_every_kind_come_at_once_in_the_order_of_the_file():
    document = changed(changed(EVERYTHING, ACCOUNTS + "fields.3.relatedTable", "x"), ORDERS + "fields.3.type", "y")
    findings = judge(json.dumps(changed(document, "badge", 0), indent=1)).findings
    assert [finding.path[-1] for finding in findings] == ["badge", "relatedTable", "type"]


def test_a_flood_of_findings_is_cut_and_counted():
    findings = judge(json.dumps({"name": "a", "tables": [0] * 5000})).findings
    assert len(findings) == MAX_FINDINGS + 1
    assert findings[-1].message.startswith(f"There are {5000 - MAX_FINDINGS} more")


def test_an_edit_to_one_file_changes_the_verdict_on_another_that_is_as_it_was(desk):
    page = {"name": "a", "path": "/", "components": [{"type": "list", "dataSource": {"table": "notes"}}]}
    table = "fields: [{id: 1, name: text, type: url}]\nname: "
    desk.on({"app.yaml": "name: a\npages: [$ref: p.yaml]\ntables: [$ref: t.yaml]", "p.yaml": page})
    for name, notices in (("notes", 0), ("memos", 1), ("notes", 0)):
        (desk.folder / "t.yaml").write_text(table + name)
        assert len(desk.ask("validate")["notices"]) == notices


def test_content_is_sorted_by_a_key_of_its_front_matter_and_no_file_outside_is_asked(desk, tmp_path):
    def notices(key, directory="docs"):
        content = {"directory": directory, "slugFrom": "filename", "sort": {"field": key}}
        page = {"name": "a", "path": "/", "components": [], "contentDir": content}
        post = "\ufeff---\r\npublishedAt: 2024-01-15\r\n---\r\nrank: in the text"
        desk.on({"app.yaml": {"name": "a", "pages": [page]}, "docs/a.md": "No front matter", "docs/b/c.md": post})
        (desk.folder / "docs/link.md").symlink_to(tmp_path / "outside.md")
        return desk.ask("validate")["notices"]

    fill(tmp_path, {"outside.md": "---\nrank: 1\n---"})
    assert notices("publishedAt") == notices("order") == []
    assert "Did you mean 'publishedAt'?" in notices("published_at")[0]
    assert notices("rank") == notices("rank", str(tmp_path)) == notices("rank", "a\0") != []


def test_a_time_zone_gets_a_notice_with_no_database_and_an_old_name_needs_only_its_link(tmp_path):
    text = json.dumps(changed(EVERYTHING, MANY + "0.timezone", "US/Eastern"))
    env = {"PYTHONTZPATH": tmp_path / "zones"}
    hidden = fill(tmp_path / "hidden", {"tzdata.py": "raise ImportError"})  # the package, should it be installed
    env["PYTHONPATH"] = os.pathsep.join(map(str, (hidden, ROOT)))
    with Desk(tmp_path / "crm", env=env) as desk:
        assert "unchecked-time-zone" in str(desk.on(text).ask("validate")["notices"])
    fill(tmp_path / "zones", {"tzdata.zi": "# version 1\nL America/New_York US/Eastern\nL Etc/UTC UTC\n"})
    with Desk(tmp_path / "crm", env=env) as desk:
        findings = desk.on(text).ask("validate")["findings"]
        assert "automations[3].triggers[0].timezone" not in [finding["path"] for finding in findings]


def positions(value, path=""):
    for step, member in members(value):
        if "." not in str(step):
            yield f"{path}{step}"
            yield from positions(member, f"{path}{step}.")


WRONG = st.sampled_from([GONE, None, True, 0, -1.5, "", "x", "id", [], [[]], ["x"], [{}], {}, {"x": {}}, {"type": []}])
REFERENCE = Draft202012Validator(publish(loaded(json.dumps(EVERYTHING)), ""))


@settings(max_examples=300)
@given(st.sampled_from(list(positions(EVERYTHING))), WRONG)
def test_any_value_anywhere_gets_a_verdict_with_positions_and_can_be_redacted(path, value):
    document = changed(EVERYTHING, path, value)
    assert all(finding.line for finding in judge(json.dumps(document)).findings)
    assert list(redact(document, {})) == list(document)


@settings(max_examples=15)
@given(st.sampled_from([path for path in positions(EVERYTHING) if path.count(".") < 5]), WRONG)
def test_what_the_published_schema_rejects_is_invalid(path, value):
    document = changed(EVERYTHING, path, value)
    assert REFERENCE.is_valid(document) or not judge(json.dumps(document)).valid
