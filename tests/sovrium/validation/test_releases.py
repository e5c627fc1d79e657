"""Which release a project is of, and the rules that only 0.26 has."""

import json

import pytest

from sovrium.loading import parse
from tests.sovrium.assistant import Desk, changed, judge

APP = parse(
    ".yaml",
    b"""
name: library
design: {ramps: {sea: {500: "#0000ff"}}, colors: {ink: "oklch(0.2 0 0)"}}
languages: {default: en, supported: [{code: en, label: English}, {code: fr, label: French}]}
redirects: [{from: /old, to: /books}]
links: [{slug: join, to: "https://example.com"}]
decisions:
  - &one {id: a, title: A, status: superseded, date: 2030-01-01, deciders: [], touches: [], context: c, decision: d,
          consequences: e, supersededBy: b}
  - {id: b, title: B, status: accepted, date: 2030-01-02, deciders: [], touches: [], context: c, decision: d,
     consequences: e, supersedes: a}
tables:
  - name: books
    fields: [{id: 1, name: first_name, type: long-text}, {id: 2, name: state, type: status, options: [In, Out]}]
automations:
  - name: nightly
    trigger: {type: manual}
    actions: [{name: one, type: flow, operator: stop, props: {}}]
pages:
  - {name: list, path: /books, components: []}
  - name: book
    path: /books/:id
    query: {tab: {default: all, enum: [all, late]}}
    window: {default: 7d, presets: [{id: 7d}]}
    components: [{type: divider}]
""",
).value
COMPONENT, STEP = "pages.1.components.0", "automations.0.actions.0"
BOOKS = "dataSource: {table: books}"


def step(kind, props):
    return "{{name: one, type: {}, operator: {}, props: {}}}".format(*kind.split("."), props)


def sidebar(*groups):
    return f"{{type: sidebar, groups: [{', '.join(groups)}]}}"


ITEMS = "items: [{label: A, href: /books}]"
VALID = [
    (STEP, step("date.now", "{timezone: '{{trigger.input.zone}}'}")),
    ("design.colorRoles", "{ink: {usage: Text}, link: {value: sea-500}}"),
    ("design.components", "{table: {states: {hover: {row: 'bg-muted md:underline'}}}}"),
    ("redirects.1", "{from: /older/, to: /old, status: 308}"),
    (COMPONENT, f"{{type: form, {BOOKS}, fields: [{{field: firstName}}, {{field: created_by}}]}}"),
    (COMPONENT, "{type: table, dataSource: {table: $param.id}, columns: [{field: any}]}"),
    (COMPONENT, f"{{type: table, {BOOKS}, rowExpand: false, onRowClick: {{type: navigate, path: /books}}}}"),
    (COMPONENT, f"{{type: drawer, {BOOKS}, children: [{{type: container, repeat: {{record: state}}}}]}}"),
    (
        COMPONENT,
        f"{{type: list, {BOOKS}, children: [{{type: text, visibility: {{record: {{field: state, eq: In}}}}}}]}}",
    ),
    (COMPONENT, "{type: link, activeWhen: {value: $query.tab, equals: all}, activeProps: {aria-current: page}}"),
    (COMPONENT, sidebar(f"{{landmark: Main, {ITEMS}}}", f"{{landmark: Main, label: B, headingLevel: 2, {ITEMS}}}")),
    (STEP, step("date.format", """{input: x, pattern: "EEEE dd MMM 'at' HH:mm"}""")),
    (STEP, step("ai.generate", "{model: m, prompt: p}")),
    (STEP, step("link.update", "{slug: a, title: null, utm: {term: null}}")),
]
INVALID = [
    (STEP, step("date.now", "{timezone: Mars/Olympus}"), "IANA"),
    ("automations.0.trigger", "{type: cron, expression: '* * * * *', timezone: '{{zone}}'}", "IANA"),
    (COMPONENT, "{type: kanban, card: {children: [{children: [{dataSource: {table: boks}}]}]}}", "mean 'books'"),
    (COMPONENT, "{type: flex, responsive: {md: {children: [{dataSource: {table: boks}}]}}}", "mean 'books'"),
    (COMPONENT, "{type: text, visibility: {query: {name: tab, eq: 3}}}", "not in the query's enum"),
    (COMPONENT, "{type: link, activeWhen: {value: a, equals: $5}, activeProps: {}}", "two fixed texts"),
    (COMPONENT, sidebar("{items: [{label: A, href: /books, defaultExpanded: false}]}"), "needs children"),
    ("theme", "{}", "0.26 has `design` in its place"),
    ("design.fonts", "{}", "`design` has `typeScale.families`"),
    ("design.colors.ink", "var(--ink)", "a colour"),
    ("design.colorRoles", "{link: {value: sea-600}}", "Did you mean 'sea-500'?"),
    ("design.colorRoles", "{link: {usage: Links}}", "Missing key 'value'"),
    ("design.components", "{button: {states: {focusVisible: {root: 'focus-visible:ring'}}}}", "own prefix"),
    ("design.components", "{button: {parts: {root: 'bg-[url(x)]'}}}", "without url()"),
    ("design.components", "{customHTML: {}}", "Unknown property"),
    ("redirects.0.to", "/old/", "its own path"),
    ("redirects.0.to", "/fr/old", "under a language"),
    ("redirects.0.to", "//example.com", "starts with one /"),
    ("redirects.1", "{from: /old, to: /books}", "Duplicate from"),
    ("redirects", "[{from: /a, to: /b}, {from: /b, to: '/a?x'}]", "Circular redirects"),
    ("redirects.0", "{from: /books, to: /books/1}", "the path of a page"),
    ("links.0.targets", "[{to: /books}]", "to or targets, not both"),
    ("pages.0.path", "/l/join", "under /l"),
    ("decisions.0.status", "accepted", "With supersededBy, it needs status: superseded"),
    ("decisions.1.supersedes", ..., "must say so too"),
    ("tables.0.fields.0.searchWeight", "A", "only another release has it"),
    ("pages.1.query.tab.default", "none", "not in the query's enum"),
    ("pages.1.window.default", "30d", "Unknown preset"),
    ("pages.1.window.param", "tab", "cannot be a name"),
    ("pages.1.params", "{slug: {system: {endpoint: /api/x}}}", "Unknown parameter 'slug'"),
    ("pages.1.dataSource", "{system: {endpoint: /api/x, param: slug}}", "Unknown parameter 'slug'"),
    ("pages.1.dataSource", "{table: book}", "Did you mean 'books'?"),
    (COMPONENT, "{type: data-table}", "0.26 has `table` in its place"),
    (
        COMPONENT,
        "{type: table, dataSource: {table: books, filter: [{field: id, operator: eq, value: $param.x}]}}",
        "'x'",
    ),
    (COMPONENT, f"{{type: table, {BOOKS}, columns: [{{field: firstName}}]}}", "Did you mean 'first_name'?"),
    (COMPONENT, f"{{type: table, {BOOKS}, tableRows: [[a]]}}", "tableRows or dataSource, not both"),
    (COMPONENT, "{type: table, columnsFrom: table}", "it needs dataSource.table"),
    (COMPONENT, "{type: table, views: [grid, kanban]}", "With views: kanban, it needs kanbanGroupBy"),
    (
        COMPONENT,
        "{type: table, rowExpand: true, dataSource: {system: {endpoint: /a}}}",
        "cannot have dataSource.system",
    ),
    (COMPONENT, "{type: table, groupBy: {field: a, thenBy: [{field: a}]}}", "Duplicate field to group by"),
    (COMPONENT, "{type: table, groupBy: {field: a, thenBy: [{field: b}, {field: c}, {field: d}]}}", "at most 2"),
    (COMPONENT, "{type: table, onRowClick: {type: toast, message: a}}", "Unknown UI action type 'toast'"),
    (COMPONENT, f"{{type: timeline, {BOOKS}, props: {{startField: nothing}}}}", "Unknown field"),
    (COMPONENT, "{type: form, endpoint: {url: /a}, fields: [{field: a}]}", "Missing key 'control'"),
    (COMPONENT, "{type: tabs, panels: [{label: A}], children: [a, b]}", "one of them for each"),
    (COMPONENT, "{type: select, native: true, options: [{label: A, value: a, icon: x}]}", "cannot have an icon"),
    (COMPONENT, "{type: select, emptyOption: {label: A}, options: [{label: A, value: ''}]}", "empty value"),
    (
        COMPONENT,
        "{type: filter-bar, publishes: {bindTo: a}, fields: [{name: a}],"
        " conditions: [{field: b, operator: eq, value: c}]}",
        "filter bar's",
    ),
    (COMPONENT, "{type: code-editor, minLines: 5, maxLines: 2}", "below minLines"),
    (COMPONENT, "{type: container, repeat: {record: a}}", "children of a drawer"),
    (COMPONENT, "{type: link, activeWhen: {value: a, equals: a}, activeProps: {}}", "two fixed texts"),
    (COMPONENT, "{type: specimen, component: {type: card, children: [{type: form}]}}", "cannot show a form"),
    (COMPONENT, "{type: qr-code}", "It needs link or value"),
    (COMPONENT, "{type: text, visibility: {record: {field: a, eq: 1}}}", "needs a dataSource"),
    (COMPONENT, "{type: text, visibility: {declares: auth, unlessDeclares: auth}}", "never shows"),
    (COMPONENT, "{type: text, visibility: {query: {name: tabs, eq: all}}}", "Did you mean 'tab'?"),
    (COMPONENT, "{type: text, visibility: {query: {name: tab, in: [soon]}}}", "not in the query's enum"),
    (COMPONENT, sidebar(*(f"{{landmark: {name}, {ITEMS}}}" for name in "ABA")), "Duplicate landmark"),
    (COMPONENT, sidebar("{items: [{label: A, href: /, props: {className: a}}]}"), "sets className itself"),
    (COMPONENT, sidebar("{items: [{label: A, href: /, defaultExpanded: true}]}"), "needs children or source"),
    ("pages.1.components", "[&a {type: select, publishes: {bindTo: c, param: p}}, *a]", "Duplicate param"),
    (
        "pages.1.components",
        "[{type: select, publishes: {bindTo: c, param: p}},"
        " {type: list, dataSource: {table: books, bindTo: c, sharedFilter: {params: [q]}}}]",
        "Unknown param 'q' on the channel 'c'",
    ),
    (STEP, step("record.read", "{table: books}"), "It needs id."),
    (STEP, step("record.list", "{table: books, sort: [{field: nothing}]}"), "Unknown field"),
    (STEP, step("date.format", "{input: x, pattern: dd at MM}"), "Put other letters in"),
    (STEP, step("date.parse", "{input: x, pattern: dd MMM}"), "date pattern"),
    (STEP, step("date.add", "{input: x}"), "It needs years or months"),
    (STEP, step("file.transformImage", "{key: a, width: 1, height: 1}"), "With width and height, it needs fit"),
]


def with_change(path, text, release):
    value = text if text is ... else parse(".yaml", text.encode()).value
    return judge(json.dumps(changed(APP, path, value)), release=release)


@pytest.mark.parametrize(("path", "text"), VALID)
def test_what_0_26_takes_is_valid(path, text):
    assert str(with_change(path, text, "0.26")) == "The config is valid."


@pytest.mark.parametrize(("path", "text", "words"), INVALID, ids=[row[2] for row in INVALID])
def test_what_0_26_refuses_gives_only_findings_that_say_why(path, text, words):
    messages = [finding.message for finding in with_change(path, text, "0.26").findings]
    assert messages
    assert all(words in message for message in messages), messages


def test_a_project_that_is_held_to_0_18_refuses_what_only_0_26_has():
    (finding,) = judge("name: a\ndesign: {}", release="0.18").findings
    assert "SOVRIUM_RELEASE holds the project to 0.18" in finding.message
    assert "theme" in finding.accepted


def test_a_config_that_mixes_the_releases_is_valid_and_the_notice_is_at_the_rarer_spelling():
    report = judge("name: a\ntheme: {}\nscripts: {}\npages: [{name: a, path: /, components: [{type: table}]}]")
    (notice,) = report.notices
    assert notice.startswith("mixed-releases: The config has spellings of 0.18, as at theme, and of 0.26, as at pages")
    assert notice.endswith("(app.yaml:4:42)")


@pytest.mark.parametrize(("spelling", "meant"), [("theme: {}", "data-table"), ("design: {}", "table"), ("", "table")])
def test_suggestions_follow_the_projects_spellings(spelling, meant):
    (finding,) = judge(f"name: a\n{spelling}\ncomponents: [{{name: a, type: datatable}}]").findings
    assert finding.message.endswith(f"Did you mean '{meant}'?")


@pytest.mark.parametrize("unknown", ["webhooks: []", "components: [{name: a, type: signature-pad}]"])
def test_what_is_unknown_may_be_newer_than_the_model_only_in_a_project_of_0_26(unknown):
    verdicts = [str(judge(f"name: a\n{spelling}: {{}}\n{unknown}")) for spelling in ("design", "theme")]
    assert ["may be newer than our model" in verdict for verdict in verdicts] == [True, False]


@pytest.mark.parametrize(("spelling", "valid"), [("theme: {}", True), ("", True), ("design: {}", False)])
def test_a_name_that_only_0_26_checks_is_an_error_only_where_the_project_is_surely_of_it(spelling, valid):
    report = judge(f"name: a\n{spelling}\npages: [{{name: a, path: /, components: [], {BOOKS}}}]")
    assert (report.valid, "Unknown table 'books'" in str(report)) == (valid, True)


def test_the_variable_holds_a_server_to_its_release(tmp_path):
    with Desk(tmp_path / "app", env={"SOVRIUM_RELEASE": "v0.18.0"}) as desk:
        assert desk.on("name: crm\nadmin: true").only_finding()["message"].startswith("Unknown property 'admin'")
        assert "theme" in desk.ask("schema")["properties"]


@pytest.mark.parametrize(("release", "valid"), [("0.26", False), ("0.18", True), ("", True)])
def test_0_26_keeps_the_paths_of_short_links_although_the_config_declares_none(release, valid):
    assert judge("name: a\npages: [{name: a, path: /l/a, components: []}]", "app.yaml", release).valid == valid
