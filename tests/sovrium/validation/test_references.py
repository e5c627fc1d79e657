"""References inside strings: a wrong one is a notice that suggests the right one, and a right one gets none."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sovrium.loading import parse
from tests.sovrium.assistant import changed, judge

APP = parse(
    ".yaml",
    b"""
name: library
auth: {strategies: [{type: magicLink}]}
env: [{key: MAIL_KEY}]
connections: [{name: post-office, type: bearer, props: {token: $env.MAIL_KEY}}]
languages:
  default: en
  supported: [{code: en, label: English}, {code: fr, label: French}]
  translations: {en: {nav.home: Home}}
tables:
  - name: books
    fields:
      - {id: 1, name: title, type: long-text}
      - {id: 2, name: state, type: single-select, options: [Lent, {value: Lost, label: Gone}]}
      - {id: 3, name: shelf, type: relationship, relatedTable: shelves}
      - {id: 4, name: reader, type: user}
  - {name: shelves, fields: [{id: 1, name: room, type: long-text}]}
forms: [{id: 1, name: join, title: Join, submitTo: {}, fields: [{kind: section}]}]
components: [{name: heading, type: text, content: $words}]
automations:
  - name: changed
    trigger: {type: record, table: books, events: [update]}
    actions:
      - {name: first, type: data, operator: set, props: {value: a}}
      - name: each
        type: loop
        operator: each
        props: {items: "{{first.rows}}", actions: [{name: inner, type: data, operator: set, props: {value: a}}]}
      - {name: last, type: data, operator: set, props: {value: a}}
pages:
  - {name: list, path: /books, components: [{component: heading, vars: {words: Books}}]}
  - {name: help, path: "/help/:rest*", components: []}
  - name: book
    path: /books/:id/edit
    dataSource: {table: books, mode: single}
    vars: {owner: Ada}
    query: {sort-by: {default: a, enum: [a]}}
    components:
      - {type: link, content: a, props: {id: summary, href: /books}}
      - {type: list, dataSource: {table: shelves}, children: [a]}
      - {type: list, dataSource: {system: {endpoint: /api/runs}}, children: [a]}
      - {type: list, dataSource: {table: books, filter: [{field: state, operator: eq, value: Lent}]}}
""",
).value
TEXT, HREF = "pages.2.components.0.content", "pages.2.components.0.props.href"
INNER_TEXT, SYSTEM_TEXT = "pages.2.components.1.children.0", "pages.2.components.2.children.0"
FILTER = "pages.2.components.3.dataSource.filter.0.value"
FIRST, LAST = "automations.0.actions.0.props.value", "automations.0.actions.2.props.value"
IN_LOOP = "automations.0.actions.1.props.actions.0.props.value"

RIGHT = [
    (TEXT, "$record.title. By $record.reader.name, in $record.shelf.room-$record.id.png, at $record.created_at"),
    (TEXT, "$t:nav.home. $vars.owner $param.id $query.sort-by $app.name $session.email $currentUser.assignments.books"),
    (TEXT, "It costs $5.00, or $US.10; $user.plan, {{not.a.template}}"),
    (INNER_TEXT, "$record.room of $record.title"),
    (SYSTEM_TEXT, "$record.anything"),
    *((HREF, href) for href in ("/books/", "/books?a=1#b", "/books/$record.id/edit", "/books/7/edit", "/fr/books")),
    *(
        (HREF, href)
        for href in ("/help", "/help/a/b", "/forms/join", "/api/x", "/logo.png", "//cdn/x", "#top", "/$vars.owner")
    ),
    (FILTER, "$currentUser.id"),
    (LAST, "{{trigger.data.record.shelf.room}} {{ trigger.record.title }} {{{trigger.data.previousRecord.state}}}"),
    (LAST, "{{first.x}} {{steps.each.results.[0]}} {{inner.x}} {{now}} {{! a comment }} $connection.post-office"),
    (
        LAST,
        """{{formatDate (now) "d 'of' M"}} {{default first.x 'none'}} {{round 1.5 places=2}} {{padStart first.x 3}}""",
    ),
    (LAST, "{{#each first.rows}}{{@index}} {{this.a}} {{name}} {{../first.x}}{{else}}none{{/each}}"),
    (LAST, '{"a": {"b": {{json first.x}}}}'),
    (IN_LOOP, "{{loop.item.anything}} {{loop.index}}"),
]
WRONG = [
    (TEXT, "By $record.titel.", "Did you mean 'title'?"),
    (TEXT, "$record.shelf.rom", "in table 'shelves'. Did you mean 'room'?"),
    (TEXT, "$record.reader.emial", "Did you mean 'email'?"),
    (TEXT, "$recrod.title", "Did you mean '$record'?"),
    (TEXT, "$recordtitle", "Did you mean '$record.title'?"),
    (TEXT, "$:nav.home", "Did you mean '$t'?"),
    (TEXT, "$t:nav.hom", "Did you mean 'nav.home'?"),
    (TEXT, "$t.nav.home", "Write $t: in place of $t."),
    (TEXT, "$i18n:nav.home", "Did you mean '$t'?"),
    (TEXT, "$param.ids", "Did you mean 'id'?"),
    (TEXT, "$vars.ownr", "Did you mean 'owner'?"),
    (TEXT, "$query.sortby", "Did you mean 'sort-by'?"),
    (TEXT, "$currentUser.mail", "Did you mean 'email'?"),
    (TEXT, "$window.start", "needs a `window`"),
    (INNER_TEXT, "$record.rom", "Did you mean 'room'?"),
    (
        "tables.0.fields.4",
        {"id": 5, "name": "a", "type": "button", "label": "A", "action": "url", "url": "/books/$record.di/edit"},
        "Unknown field 'di' in table 'books'",
    ),
    ("components.0.content", "$word", "Did you mean 'words'?"),
    (HREF, "/boks", "Did you mean '/books'?"),
    (HREF, "/books/$record.id/edti", "Did you mean '/books/$record.id/edit'?"),
    (HREF, "/forms/jion", "Did you mean '/forms/join'?"),
    (
        "pages.2.components.4",
        {"type": "breadcrumb", "breadcrumbItems": [{"label": "A", "href": "#sumary"}]},
        "'summary'?",
    ),
    (HREF, "#sumary", "Did you mean 'summary'?"),
    ("pages.0.access", {"require": "all", "redirectTo": "/sign-in"}, "Unknown page '/sign-in'"),
    (FILTER, "lent", "Did you mean 'Lent'?"),
    (FILTER, ["Lent", "Gone"], "Unknown option 'Gone' of 'state'"),
    (
        "automations.0.trigger.condition",
        {"conditions": [{"field": "state", "operator": "equals", "value": "Lots"}]},
        "'Lost'?",
    ),
    (
        "automations.0.actions.3",
        {"name": "a", "type": "record", "operator": "create", "props": {"table": "books", "data": {"state": "Len"}}},
        "Did you mean 'Lent'?",
    ),
    (LAST, "$env.MAIL_KYE", "Did you mean 'MAIL_KEY'?"),
    (LAST, "$connection.post-ofice", "Did you mean 'post-office'?"),
    (LAST, "{{trigger.data.record.titel}}", "Did you mean 'title'?"),
    (LAST, "{{trigger.data.recrod.title}}", "Did you mean 'record'?"),
    (LAST, "{{trigger.body.title}}", "Unknown reference 'body' after trigger"),
    (LAST, "{{triger.data.record.title}}", "Did you mean 'trigger'?"),
    (LAST, "{{steps.frist.x}}", "Did you mean 'first'?"),
    (LAST, "{{#if (eq frist.x 1)}}a{{/if}}", "Did you mean 'first'?"),
    (LAST, "{{#each first.rows}}a{{/each}} {{name}}", "Unknown reference 'name'"),
    (LAST, "{{upercase first.x}}", "Did you mean 'uppercase'?"),
    (LAST, "{{formatDate now 'yyyy'}}", "Write (now)"),
    (LAST, "{{trigger.data.record.title}", "needs two"),
    (LAST, "{{loop.item}}", "outside a loop"),
    (FIRST, "{{last.x}}", "has not run yet"),
    (IN_LOOP, "{{item.title}}", "Unknown reference 'item'"),
    (IN_LOOP, "{{loop.itme}}", "Did you mean 'item'?"),
]
SCHEMA = {"type": "object", "properties": {"email": {"type": "string"}}}
PAYLOADS = [
    ({"type": "record", "table": "books", "events": ["create"]}, "data.record.id", "data.previousRecord.id"),
    ({"type": "webhook", "method": "POST"}, "data.anything", "data.bdy.email"),
    ({"type": "webhook", "method": "POST", "requestSchema": SCHEMA}, "data.body.email", "data.body.mail"),
    ({"type": "manual", "inputSchema": SCHEMA}, "input.email", "input.mail"),
    ({"type": "automation-call"}, "caller", "data.x"),
    ({"type": "comment", "table": "books"}, "comment.author.email", "record.titel"),
    ({"type": "cron", "expression": "* * * * *"}, "anything.at.all", "dta.x"),
]


def notices(document):
    report = judge(json.dumps(document))
    assert report.valid, str(report)
    return report.notices


@pytest.mark.parametrize(("path", "value"), RIGHT)
def test_a_right_reference_gets_no_notice(path, value):
    assert notices(changed(APP, path, value)) == []


@pytest.mark.parametrize(("path", "value", "words"), WRONG)
def test_a_wrong_reference_gets_one_notice(path, value, words):
    (notice,) = notices(changed(APP, path, value))
    assert words in notice


@pytest.mark.parametrize(("trigger", "right", "wrong"), PAYLOADS)
def test_each_trigger_gives_its_own_payload(trigger, right, wrong):
    app = changed(APP, "automations.0.trigger", trigger)
    assert [len(notices(changed(app, LAST, f"{{{{trigger.{path}}}}}"))) for path in (right, wrong)] == [0, 1]


def test_a_variable_need_not_be_declared_where_none_is_but_must_be_in_upper_case():
    app = changed(APP, "env", ...)
    assert [len(notices(changed(app, LAST, text))) for text in ("$env.OTHER_2", "$env.other")] == [0, 1]


def test_a_dollar_in_a_secret_is_no_reference():
    assert notices(changed(APP, "connections.0.props.token", "my$recrod.word")) == []


def test_code_is_not_read_for_references():
    step = {"name": "a", "type": "code", "operator": "runTypescript", "props": {"code": "f({{a}}, $recrod.x)"}}
    assert notices(changed(APP, "automations.0.actions.3", step)) == []


@pytest.mark.parametrize(
    ("href", "count"),
    [("/blog", 0), ("/product", 0), ("/products", 0), ("/produce-a-film", 0), ("/prodcut", 1), ("/poduct", 1)],
)
def test_a_site_of_one_home_page_may_link_anywhere_but_to_a_slip_of_a_sections_name(href, count):
    page = {"name": "home", "path": "/", "components": [{"type": "link", "props": {"id": "product", "href": href}}]}
    assert len(notices({"name": "a", "pages": [page]})) == count


@pytest.mark.parametrize(
    ("key", "count"),
    [*((key, 0) for key in ("title", "Title", "titles", "title_2", "name")), ("titel", 1), ("tittle", 1), ("tible", 1)],
)
def test_a_key_of_a_body_with_no_schema_is_noticed_if_it_is_a_slip_of_the_field_that_it_fills(key, count):
    props = {"table": "books", "data": {"title": f"{{{{trigger.data.body.{key}}}}}"}}
    app = changed(APP, "automations.0.actions.3", {"name": "a", "type": "record", "operator": "create", "props": props})
    trigger = {"type": "webhook", "method": "POST"}
    assert len(notices(changed(app, "automations.0.trigger", trigger))) == count
    assert notices(changed(app, "automations.0.trigger", trigger | {"requestSchema": {"properties": {key: {}}}})) == []


@pytest.mark.parametrize(("content", "count"), [("$caption", 0), ("$words", 0), ("$wrods", 1)])
def test_a_component_that_nothing_places_may_have_any_variable_but_a_slip_of_anothers(content, count):
    assert len(notices(changed(APP, "components.1", {"name": "spare", "type": "text", "content": content}))) == count


PIECES = """{{ }} { } ( ) [ ] # / . .. - _ : $ ' " = | ~ ! ^ & @ * ? \\ é 0 a as else each if now this
trigger data record steps loop item first title shelf reader $t $env $record $param $query $vars
$window $connection books fr"""


@given(
    st.sampled_from([TEXT, HREF, FILTER, LAST, IN_LOOP, "components.0.content"]),
    st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=12).map("".join),
    st.sampled_from(["%s", "{{%s}}", "/%s"]),
)
def test_no_string_is_more_than_a_notice(path, text, frame):
    report = judge(json.dumps(changed(APP, path, frame % text)))
    assert report.valid or (path == FILTER and "$param." in text)


@pytest.mark.parametrize("href", ["/books/$record.id/edit", "/books/$record.id/$record.title", "/help/$record.id/a"])
def test_a_computed_part_of_a_link_may_be_any_part_of_a_route(href):
    assert notices(changed(APP, HREF, href)) == []


def test_a_dead_link_is_named_with_the_reference_in_it():
    (notice,) = notices(changed(APP, HREF, "/books/$record.id/a/b/c/d/e/f/g/h/i/j/k/l/m/n"))
    assert "Unknown page '/books/$record.id/a/b/" in notice


def test_a_condition_on_a_record_under_an_empty_data_source_gives_only_the_finding_about_that_source():
    text = {"type": "text", "visibility": {"record": {"field": "title", "eq": "a"}}}
    app = changed(APP, "pages.0.components.0", {"type": "container", "dataSource": None, "children": [text]})
    assert [finding.dotted_path for finding in judge(json.dumps(app)).findings] == ["pages[0].components[0].dataSource"]


def test_a_path_that_ends_in_a_star_serves_only_the_links_that_start_like_it():
    app = APP | {"pages": [*APP["pages"], {"name": "docs", "path": "/docs*", "components": [{"type": "text"}]}]}
    assert notices(changed(app, HREF, "/docs/start")) == []
    (notice,) = notices(changed(app, HREF, "/boks"))
    assert "Did you mean '/books'?" in notice
