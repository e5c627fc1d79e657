"""Redaction by what a value looks like: keys are hidden wherever they stand, and ordinary text stays readable."""

import base64
import json
import random
import string
import uuid

import pytest
from hypothesis import settings

from sovrium.loading import load
from sovrium.loading.tree import members
from sovrium.project import Project
from sovrium.redaction import redact, secrets
from tests.sovrium.assistant import changed
from tests.support import SHARED, needs_shared

BASE62 = string.ascii_letters + string.digits
# Each gives the part that is public, and the part that must not show.
KEYS = [
    lambda r: ("sk_live_", drawn(r, BASE62, 24)),
    lambda r: ("ghp_", drawn(r, BASE62, 36)),
    lambda r: ("sk-proj-", drawn(r, BASE62 + "-_", 48)),
    lambda r: ("AKIA", drawn(r, string.ascii_uppercase + "234567", 16)),
    lambda r: ("AIza", drawn(r, BASE62 + "-_", 35)),
    lambda r: ("xoxb-1234567890-", drawn(r, BASE62, 24)),
    lambda r: ("bot1234567890:", drawn(r, BASE62 + "-_", 35)),
    lambda r: ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.", drawn(r, BASE62 + "-_", 43)),
    lambda r: ("key-", r.randbytes(16).hex()),
    lambda r: ("", r.randbytes(20).hex()),
    lambda r: ("", drawn(r, BASE62, 32)),
    lambda r: ("", drawn(r, string.ascii_lowercase + string.digits, 25)),
    lambda r: ("", base64.b64encode(r.randbytes(30)).decode()),
    lambda r: ("", str(uuid.UUID(bytes=r.randbytes(16)))),
]
PLACEMENTS = [
    "{key}",
    "{text} {key}",
    "https://api.example.com/v1/{key}/send",
    "https://api.example.com/v1/items?page=1&x={key}",
    "<login><code>{key}</code></login>",
    "const client = connect('{key}');",
    "$env.PREFIX {key}",
]
ORDINARY = [
    "https://api.stripe.com/v1/payment_intents?limit=100&expand=latest_charge",
    "https://api.github.com/repos/acme/storefront-v2/issues/1234/comments",
    "https://graph.microsoft.com/v1.0/me/mailFolders/inbox/messages?$orderby=receivedDateTime",
    "https://s3.eu-west-1.amazonaws.com/acme-exports/2026-01-15/report_q1.csv",
    "https://www.googleapis.com/oauth2/v3/userinfo",
    "application/x-www-form-urlencoded; charset=utf-8",
    "2026-01-15T09:30:00.000Z",
    "https://docs.example.com/i18n/overview?next=https%3A%2F%2Fexample.com%2Faccount%2Fsettings",
    "Sheet1!A1 and Sheet1!A1:D5, from Ann2@example.com",
    '{"token_type": "bearer", "maxTokens": 4096, "fields": [{"name": "title", "value": "Hello"}]}',
    "fetch(url, {credentials: 'include'}); if (typeof token === 'string' && !isReady) return",
    "Bonjour {{trigger.data.firstName}}, votre réservation est confirmée.",
    "Vielen Dank für Ihre Geschwindigkeitsbegrenzung. Basic plans include Bearer bonds.",
    '{"max_tokens": 100, "sortKey": "createdAt", "model": "gpt-4o-mini", "idempotencyKey": "{{run.id}}"}',
    "const digest = createHash('sha256').update(JSON.stringify(inputData)).digest('base64url'); keys.map(key => key)",
    "const token = await context.getAccessToken(); headers.Authorization = `Bearer ${token}`; new XMLHttpRequest()",
]


def drawn(rng, alphabet, length):
    return "".join(rng.choices(alphabet, k=length))


def shows(secret, document):
    """Whether enough of a secret is left to matter."""
    text = json.dumps(document)
    return any(secret[start : start + 12] in text for start in range(max(1, len(secret) - 11)))


def step(type="http", operator="post", **props):
    action = {"name": "call", "type": type, "operator": operator, "props": props}
    return {"name": "crm", "automations": [{"name": "job", "trigger": {"type": "manual"}, "actions": [action]}]}


def code(text):
    return step("code", "runTypescript", code=text)


@pytest.mark.parametrize(
    "document",
    [
        *(step(body={key: "horse"}) for key in ("key", "pass", "STRIPE_KEY", "licenseKey", "pwd", "auth")),
        *(step(body={key: "horse"}) for key in ("SECRET_KEY_BASE", "password_confirmation", "tokenV2", "appkey")),
        step(body={"tokens": ["horse"]}),
        step(body={"params": [{"key": "api_key", "value": "horse"}]}),
        step(body='{"name": "password", "value": "horse"}'),
        step(body='{"name":"password","value":"horse"}'),
        step(body='{"tokens": ["horse"], "login": "{\\"password\\":\\"horse\\"}"}'),
        step(body='<add key="Password" value="horse"/><param name="password">horse</param>'),
        step(body="[db]\npassword = horse\n"),
        step(body="password: |\n  horse\n"),
        step(body="{user: me, password: horse}"),
        step(body="Server=db;Password = horse;"),
        step(body="me:horse@tcp(db:3306)/shop jdbc:oracle:thin:me/horse@db:1521"),
        step(body="Sign in with Myhorse2024! today"),
        step(body="x=Ab3%2Fk9Xq%2Bhorse%2Fp2Lr8Vn%3D"),
        code("const password: string =\n      'horse'"),
        code("const k = context.env.API_KEY ?? 'horse'; if (input.password === 'horse') return"),
        code("headers.set('X-Api-Key', 'horse')"),
        code("createHmac('sha256', 'horse'); btoa('me:horse')"),
        code("exec('curl -u me:horse example.com; mysql --password horse')"),
        step(body="<login><user>me</user><wsse:Password Type='text'>horse</wsse:Password></login>"),
        step(body='<login user="me" pass="horse"/>'),
        step(body="user: me\npassword: correct horse\n"),
        step(body="Server=db;Uid=me;Pwd=horse;Database=shop"),
        step(body="host=db password=horse sslmode=require"),
        step(body="-----BEGIN RSA PRIVATE KEY-----\nhorse\n-----END RSA PRIVATE KEY-----"),
        step(body="password=horse$env.TAIL"),
        step(url="https://horse:@api.example.com/"),
        step(url="https://api.example.com/?appid=x7Kq2horse9Z"),
        step(headers={"Cookie": "region=$env.REGION; session=horse"}),
        code("const dbPass = `horse`;"),
        code("fetch(url, {headers: {'X-Auth': 'horse'}})"),
        code("// curl -H 'Authorization: Basic aG9yc2U6horse='"),
        {"connections": [{"name": "a", "type": "basic", "props": {"username": "horse", "password": "$env.A"}}]},
        {
            "connections": [
                {"name": "a", "type": "basic", "props": {"username": "$env.A", "password": "a", "horse": None}}
            ]
        },
        {"description": "The password is horse42."},
        {"links": [{"slug": "a", "to": "/", "password": "horse"}]},
    ],
    ids=lambda document: json.dumps(document)[-70:],
)
def test_a_credential_with_no_telling_looks_is_hidden_by_where_it_stands(document):
    assert "horse" not in json.dumps(redact(document, {}))


def test_a_variable_survives_beside_the_secret_in_its_header():
    headers = {"A": "Bearer $env.TOKEN", "B": "$env.USER:horse"}
    assert redact(step(headers=headers), {}) == step(headers={"A": "Bearer $env.TOKEN", "B": "$env.USER***"})


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_stays_readable_even_in_a_request(text):
    for document in (step(url=text), code(text), {"description": text}):
        assert redact(document, {}) == document


@pytest.mark.parametrize(
    "text",
    [
        "https://images.unsplash.com/photo-1522071820081-009f0129c71c?w=1200&auto=format",
        "https://www.youtube.com/embed/dQw4w9WgXcQ",
        "shadow-[0_1px_2px_rgba(0,0,0,0.05)] md:grid-cols-2 bg-slate-900/50 2xl:max-w-screen-2xl",
    ],
)
def test_the_id_of_an_image_or_a_video_stays_outside_a_request(text):
    assert redact({"description": text}, {}) == {"description": text}


def test_a_key_is_hidden_in_prose_too():
    rng = random.Random(0)
    for public, secret in (key(rng) for key in KEYS[:-1] * 20):
        assert not shows(secret, redact({"description": f"Ask for {public}{secret} first."}, {})), secret


def strings(value, path=()):
    if isinstance(value, str):
        yield path, value
    for each, member in members(value):
        yield from strings(member, (*path, each))


def is_sent_or_run(path):
    return ("props" in path and path[0] in ("automations", "actions")) or "webhooks" in path or "inlineScripts" in path


@needs_shared
@pytest.mark.parametrize("root", sorted(SHARED.glob("corpus/sovrium/*/app.yaml")), ids=lambda root: root.parent.name)
def test_no_key_shows_from_any_request_or_code_of_a_real_project_and_all_else_is_readable(root):
    document, rng = load(Project(root.parent)).document, random.Random(0)
    assert [path for path in secrets(document, {}) if not {"headers", "env", "config"} & set(path)] == []
    for path, text in strings(document):
        for _ in range(settings().max_examples // 30 * is_sent_or_run(path)):
            public, secret = rng.choice(KEYS)(rng)
            planted = rng.choice(PLACEMENTS).format(key=public + secret, text=text)
            item = changed(document[path[0]][path[1]], ".".join(map(str, path[2:])), planted)
            assert not shows(secret, redact({path[0]: [item]}, {})), (path, planted)


def page(**component):
    return {"name": "crm", "pages": [{"name": "a", "path": "/", "components": [component]}]}


def table(**field):
    return {"name": "crm", "tables": [{"name": "a", "fields": [{"type": "single-line-text", **field}]}]}


def condition(field, value):
    test = {"field": field, "operator": "equals", "value": value}
    return step("filter", "continue", condition={"conditions": [test]})


@pytest.mark.parametrize(
    "document",
    [
        condition("{{trigger.data.password}}", "horse"),
        condition("{{ trigger.data.headers.x-api-key }}", "horse"),
        step("state", "set", key="admin_password", value="horse"),
        table(name="wifi_password", default="horse"),
        page(type="input", props={"type": "password", "value": "horse"}),
        page(type="input", inputType="password", props={"defaultValue": "horse"}),
        page(type="text", visibility={"query": {"name": "token", "eq": "horse", "in": ["horse"]}}),
        {
            "forms": [
                {"fields": [{"kind": "standalone", "name": "a", "inputType": "password", "defaultValue": "horse"}]}
            ]
        },
        *(step(body={key: "horse"}) for key in ("motDePasse", "Passwort", "contraseña", "senha", "db_psw", "psk")),
        step(body={"password": "horse", "again": "horse"}) | {"description": "Sign in with horse."},
        step(headers={"Authorization": "Bearer horse"}) | {"description": "Sign in with horse."},
    ],
    ids=lambda document: json.dumps(document)[-70:],
)
def test_a_plain_word_is_hidden_where_something_else_says_that_it_is_a_password(document):
    assert "horse" not in json.dumps(redact(document, {}))


@pytest.mark.parametrize("word", ["Summer2024!", "Tr0ub4dor#3", "summer2024!", "p@ssw0rd", "Passw0rd", "admin123"])
def test_a_word_that_is_made_like_a_password_is_hidden_under_any_name(word):
    for document in (page(type="text", props={"wifi": word}), {"description": f"Use {word} here"}, step(body=word)):
        assert word not in json.dumps(redact(document, {}))


@pytest.mark.parametrize(
    "document",
    [
        condition("{{trigger.data.password}}", "{{trigger.data.confirmation}}"),
        condition("{{trigger.data.password}}", ""),
        condition("key", "theme"),
        table(name="token_type", default="bearer"),
        page(type="input", inputType="password", props={"name": "password2", "placeholder": "Your password"}),
        page(type="text", content="Welcome to Summit2024, and see issue#1234! Use react@18 and sha256."),
        code("return total*100"),
    ],
    ids=lambda document: json.dumps(document)[-70:],
)
def test_what_only_stands_near_a_password_stays(document):
    assert redact(document, {}) == document


@pytest.mark.parametrize("word", ["include", "string", "$password"])
def test_a_setting_or_a_variable_under_a_credentials_name_is_not_hidden_elsewhere(word):
    shown = redact(step(body={"credentials": word}) | {"description": f"The {word} here"}, {})
    assert shown["description"] == f"The {word} here"


@pytest.mark.parametrize(
    "text",
    [
        "Order#10234, Invoice#2024 and Room#101",
        "hourlyRate*40 + sideLength^2 - total_Q1*rate",
        "=Budget!$B$2",
        "US$100off",
        "heroImage@2x",
        "margin:0Auto!important;",
        "**Try the iPhone15** now, *launched in june2020*",
        "iPhone15が新登場! 2024年新款iPhone发布! Galaxy24출시!",
    ],
)
def test_prose_that_has_a_passwords_mix_of_characters_stays(text):
    assert redact({"description": f"{text} Summer#2024"}, {}) == {"description": f"{text} ***"}


def test_a_password_is_hidden_at_the_end_of_emphasis_too():
    assert "Summer" not in redact({"description": "**Use Summer2024!** or Summer2025*"}, {})["description"]


@pytest.mark.parametrize("word", ["test", "text", "email", "manual"])
def test_an_ordinary_word_that_is_sent_as_a_token_leaves_names_types_and_longer_words_alone(word):
    document = table(name="email") | step(body={"token": word}) | {"description": "The latest contest"}
    assert list(secrets(document, {})) == [("automations", 0, "actions", 0, "props", "body", "token")]
