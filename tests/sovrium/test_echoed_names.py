"""A finding repeats a name only if it is a near miss of a known one, or plainly not a secret."""

import json

import pytest

from tests.sovrium.assistant import judge

CALL = """\
name: crm
connections: [{name: stripe2, type: bearer, props: {token: $env.KEY}}]
automations:
  - name: pay
    trigger: {type: manual}
    actions: [{name: call, type: http, operator: get, props: {url: 'https://example.com', %s}}]
"""


def said(text):
    report = judge(text)
    assert not report.valid
    return json.dumps(report.to_json()) + str(report)


@pytest.mark.parametrize(
    "secret", ["sk_live_" + "abcdefgh", "hunter2", "Tr0ub4dor", "qzxkvjwpfhgmbtrd", "9f86d081884c7d659a2f", "xKcD"]
)
@pytest.mark.parametrize("slip", ["connection: {}", "connection: ' {} '", "{}: 1", "contentType: {}"])
def test_what_may_be_a_secret_is_not_repeated(slip, secret):
    assert secret not in said(CALL % slip.format(secret))


@pytest.mark.parametrize("name", ["stripe3", "payments", "mail-server", "billingApi", "API_KEY", "crm-v2"])
def test_a_near_miss_or_plain_words_are_repeated(name):
    assert f"'{name}'" in said(CALL % f"connection: {name}")


@pytest.mark.parametrize(
    "text",
    [
        "name: crm\nconnections: [{name: a, type: basic, props: {username: me, password: ab,horse}}]",
        "name: crm\nconnections: [{name: a, type: basic, props: {password: ab, horse,cd, username: me}}]",
        CALL % "headers: {Authorization: ab,horse}",
    ],
)
def test_the_tail_of_a_value_that_a_comma_cut_in_two_is_not_repeated(text):
    assert "horse" not in said(text)


def test_a_finding_follows_its_value_when_lines_are_added_above_it(desk):
    assert desk.on("name: crm\ntables:\n  -\n").only_finding()["line"] == 3
    assert desk.on("# One\n# Two\nname: crm\ntables:\n  -\n").only_finding()["line"] == 5
    moved = desk.on({"app.yaml": "name: crm\ntables: {$ref: t.yaml}", "t.yaml": "-\n"}).only_finding()
    assert (moved["sourceFile"], moved["line"]) == ("t.yaml", 1)


@pytest.mark.parametrize("key", ["sk_live_" + "abcdefgh", "9f86d081884c7d659a2f", "x7Kq2mPz9Zr4", "Summer2024!"])
@pytest.mark.parametrize("target", ["{}", "{}.yaml", "./keys/{}.json", "../{}", "/{}", "a.yaml?token={}.yaml"])
def test_the_target_of_a_ref_is_not_repeated_if_it_looks_like_a_key(target, key):
    assert key not in said(f"name: crm\nauth: {{$ref: '{target.format(key)}'}}")


@pytest.mark.parametrize("target", ["./config/b2b-deals_v2.yaml", "../shared/auth.yaml", "/etc/passwd", "é/ü.yml"])
def test_the_target_of_a_ref_is_repeated_if_it_is_an_ordinary_path(target):
    assert f"'{target}'" in said(f"name: crm\nauth: {{$ref: '{target}'}}")
