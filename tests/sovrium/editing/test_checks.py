"""The write checks at their edges, through a real pipe."""

import json
import os
import unicodedata

import pytest

from sovrium.loading import MAX_FILE_BYTES
from tests.sovrium.editing.workbench import ITEMS, ITEMS_FILE, PRICE, ROOT_FILE, WRITING, Folder, Session, sha

SECRET = "hunter2-the-password"


def app(*tables):
    """Tables as `name` or `name#id`, each followed by its fields, written the same way."""

    def item(word, **keys):
        name, _, id = word.partition("#")
        return {"name": name, **keys} | ({"id": int(id)} if id else {})

    words = [text.split() for text in tables]
    return json.dumps(
        {"name": "shop", "tables": [item(t, fields=[item(f, type="email") for f in fs]) for t, *fs in words]}
    )


def test_the_checks_run_in_order(session, folder):
    folder.save("app.yaml", app("items a b"))
    content = json.loads(app("items b a")) | {"env": {"$ref": "../x.yaml"}, "pages": {"$ref": "missing.yaml"}}
    content["tables"][0]["allowDestructive"] = True
    session.refused("outside-project", "../.env", json.dumps(content), expectedSha="0")
    session.refused("protected-location", ".env", json.dumps(content), expectedSha="0")
    session.refused("not-config-file", "app.txt", json.dumps(content), expectedSha="0")
    session.refused("stale-sha", "app.yaml", json.dumps(content), expectedSha="0")
    session.refused("invalid-config", "app.yaml", json.dumps(content))
    del content["pages"]
    session.refused("ref-outside-project", "app.yaml", json.dumps(content))
    del content["env"]
    session.refused("data-loss", "app.yaml", json.dumps(content))
    session.refused("field-id-implicit", "app.yaml", json.dumps(content), acknowledgeDataLoss=True)


@pytest.mark.parametrize(
    ("reason", "path"),
    [
        ("outside-project", "{project}-old/a.yaml"),
        ("outside-project", "config/../../a.yaml"),
        ("outside-project", "..\\a.yaml"),
        ("outside-project", "C:/a.yaml"),
        ("outside-project", "out/a.yaml"),
        ("outside-project", "out/new/a.yaml"),
        ("outside-project", "a\0.yaml"),
        ("protected-location", ".ENV"),
        ("protected-location", ".Git/config"),
        ("protected-location", ".git./x.yaml"),
        ("protected-location", "GIT~1/x.yaml"),
        ("protected-location", "sub/.git/x.yaml"),
        ("protected-location", "config/../.claude/x.json"),
        ("not-config-file", "inside/items.yaml"),
        ("not-config-file", "to-git/x.yaml"),
        ("not-config-file", "dangling.yaml"),
        ("not-config-file", "loop.yaml"),
        ("not-config-file", "folder.yaml"),
        ("not-config-file", "fifo.yaml"),
    ],
)
def test_paths_that_are_refused_for_reading_and_writing_alike(session, folder, tmp_path, reason, path):
    links = {
        "out": tmp_path,
        "inside": "config",
        "to-git": ".git",
        "dangling.yaml": tmp_path / "a.yaml",
        "loop.yaml": "loop.yaml",
    }
    for name, target in links.items():
        (folder.path / name).symlink_to(target)
    for name in (".git", "folder.yaml"):
        (folder.path / name).mkdir()
    os.mkfifo(folder.path / "fifo.yaml")
    path = path.format(project=folder.path)
    assert session.ask("read_file", path=path)["refused"] == reason
    session.refused(reason, path, "a: 1")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "path", ["./config//items.yaml", "config\\items.yaml", "x/../config/items.yaml", "{project}/config/items.yaml"]
)
def test_any_spelling_of_a_path_means_the_one_file(session, folder, path):
    assert session.accepted(path.format(project=folder.path), ITEMS_FILE + PRICE)["path"] == ITEMS
    assert folder.text(ITEMS) == ITEMS_FILE + PRICE


@pytest.mark.parametrize(
    "name", ["a b.yaml", 'it\'s "x".yml', "*.yaml", "[id]/x.yml", "-rf.YAML", "日本/é.yaml", "x" * 250 + ".yaml"]
)
def test_an_odd_name_is_never_a_pattern_or_an_option(session, folder, name):
    before = folder.files()
    session.accepted(name, "{}")
    assert folder.files() == before | {name: b"{}"}
    assert session.ask("undo")["files"] == [name]
    assert folder.files() == before


def test_a_name_in_another_unicode_form_is_the_same_file_and_is_judged_as_part_of_the_app(session, folder):
    decomposed = unicodedata.normalize("NFD", "café.yaml")
    folder.save(decomposed, ITEMS_FILE)
    folder.save(os.fsdecode(b"not-utf8-\xff.yaml"), "")
    folder.save("app.yaml", ROOT_FILE.replace("config/items", "café"))
    session.refused("invalid-config", "café.yaml", "name: 1")
    session.accepted("café.yaml", ITEMS_FILE + PRICE)
    assert folder.text(decomposed) == ITEMS_FILE + PRICE


def test_a_project_that_is_named_by_a_tilde_and_is_itself_a_symlink(tmp_path):
    real = Folder(tmp_path / "real")
    (tmp_path / "my shop").symlink_to("real")
    real.path, path = "~/my shop", real.path
    with Session(real, env=WRITING | {"HOME": tmp_path}) as session:
        real.path = path
        session.accepted(f"{tmp_path}/my shop/{ITEMS}", ITEMS_FILE + PRICE)
        assert session.ask("undo")["files"] == [ITEMS]


def test_a_data_directory_with_another_name_is_protected_and_holds_the_history(folder):
    with Session(folder, env=WRITING | {"SOVRIUM_DATA_DIR": "var/state"}) as session:
        snapshot = session.accepted(ITEMS, ITEMS_FILE + PRICE)["snapshot"]
        assert folder.text(f"var/state/history/{snapshot}/{ITEMS}") == ITEMS_FILE
        session.refused("protected-location", f"var/state/history/{snapshot}/{ITEMS}", "a: 1")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_a_file_as_windows_saves_it_is_read_edited_and_restored(session, folder, encoding):
    text = ("# café\n" + ITEMS_FILE).replace("\n", "\r\n")
    folder.save(ITEMS, text.encode(encoding))
    read = session.ask("read_file", path=ITEMS)
    assert (read["content"].lstrip("\ufeff"), read["sha256"]) == (text, sha(text.encode(encoding)))
    session.accepted(ITEMS, read["content"] + PRICE.rstrip(), expectedSha=f" {read['sha256'].upper()}\n")
    assert folder.files()[ITEMS] == (text + PRICE.rstrip()).encode("utf-8-sig" if "sig" in encoding else "utf-8")
    session.ask("undo")
    assert folder.files()[ITEMS] == text.encode(encoding)


def test_a_latin_1_file_is_marked_and_can_be_repaired(session, folder):
    folder.save(ITEMS, ("# café\n" + ITEMS_FILE).encode("latin-1"))
    read = session.ask("read_file", path=ITEMS)
    assert read["content"].startswith("# caf\\xe9\n")
    assert "not UTF-8" in read["notices"][0]
    session.accepted(ITEMS, "# café\n" + ITEMS_FILE)


def test_a_new_file_needs_the_empty_digest_and_must_parse(session, folder):
    assert session.ask("read_file", path="new/a.yaml")["refused"] == "not-found"
    for path, content in {"new/a.yaml": "a: [", "new/a.json": "a: 1", "new/b.yaml": "a: \ud800"}.items():
        assert session.refused("invalid-config", path, content)["findings"][0]["sourceFile"] == path
    assert "Nothing includes" in session.accepted("new/a.yaml", "a: 1", expectedSha=sha(""))["reloadHint"]
    assert folder.text("new/a.yaml") == "a: 1"


def test_a_file_over_the_limit_is_refused(session, folder):
    session.refused("invalid-config", ITEMS, ITEMS_FILE + "#" * MAX_FILE_BYTES)
    folder.save("big.json", " " * (MAX_FILE_BYTES + 1))
    assert session.ask("read_file", path="big.json")["refused"] == "not-config-file"


def test_a_new_file_that_would_become_the_root_is_judged_as_the_app(session, folder):
    (folder.path / "app.yaml").rename(folder.path / "app.yml")
    session.refused("invalid-config", "app.yaml", "a: 1")
    (folder.path / "app.yml").unlink()
    session.refused("invalid-config", "app.yaml", "a: 1")
    session.accepted("app.yaml", ROOT_FILE)
    assert session.ask("undo")["files"] == ["app.yaml"]


def test_a_file_that_a_typescript_app_may_import_is_not_written_unjudged(folder, node_bin):
    (folder.path / "app.yaml").unlink()
    folder.save(
        "app.ts", "import tables from './tables.json' with {type: 'json'}\nexport default {name: 'shop', tables}"
    )
    folder.save("tables.json", "[]")
    with Session(folder, env=WRITING | {"PATH": node_bin}) as session:
        assert session.ask("validate")["valid"]
        assert "TypeScript" in session.refused("invalid-config", "tables.json", "[1]")["message"]


def test_a_ref_that_escapes_is_refused_when_a_write_adds_it_and_not_when_it_is_there(session, folder):
    folder.save("app.yaml", ROOT_FILE + "env: {$ref: ../env.yaml}")
    session.accepted(ITEMS, ITEMS_FILE + PRICE)
    session.refused("ref-outside-project", "app.yaml", ROOT_FILE + "unknown: {$ref: ../env.yaml}")


def test_a_refusal_says_what_is_wrong_with_a_path_that_names_no_file(session):
    assert "is not a usable path" in session.ask("read_file", path="a\0.yaml")["message"]
    assert session.ask("read_file", path="a.txt")["message"].startswith("a.txt is not a config file")


@pytest.mark.parametrize("field", ["{type: url}", "{id: [1], name: a, type: url}"])
def test_a_list_too_broken_to_have_had_ids_can_be_repaired(session, folder, field):
    folder.save(ITEMS, f"{ITEMS_FILE}  - {field}\n")
    session.accepted(ITEMS, ITEMS_FILE)


def test_a_flag_cannot_slip_in_through_a_file_that_is_written_first_and_included_later(session):
    session.accepted("later.yaml", ITEMS_FILE + "allowDestructive: true\n")
    session.refused("data-loss", "app.yaml", ROOT_FILE.replace("config/items", "later"))


def test_a_config_that_cannot_be_loaded_counts_as_having_no_flag(session, folder):
    folder.save(ITEMS, ITEMS_FILE + "allowDestructive: true\n")
    folder.save("app.yaml", ROOT_FILE + "env: {$ref: missing.yaml}\n")
    session.refused("data-loss", "app.yaml", ROOT_FILE)


def test_the_placeholder_written_where_a_secret_stood_is_data_loss(session):
    redacted = session.ask("read")["config"]
    redacted["connections"].insert(0, {"name": "first", "type": "bearer", "props": {"token": "$env.TOKEN"}})
    assert "connections[1].props.password" in session.refused("data-loss", "app.yaml", json.dumps(redacted))["message"]
    session.accepted("app.yaml", ROOT_FILE + "description: '***Bold***'\n")
    session.accepted("app.yaml", ROOT_FILE.replace(SECRET, "$env.PASSWORD") + "description: '***Bold***'\n")


def test_the_placeholder_written_where_a_secret_key_stood_is_data_loss(session):
    page = "{name: a, path: /, components: [{type: text, props: {plans: {'Tr0ub4dor#3': gold}}}]}"
    session.accepted("app.yaml", ROOT_FILE.replace(SECRET, "$env.PASSWORD") + f"pages: [{page}]\n")
    text = session.ask("read_file", path="app.yaml")["content"]
    (hidden,) = session.ask("read")["config"]["pages"][0]["components"][0]["props"]["plans"]
    assert "props.plans" in session.refused("data-loss", "app.yaml", text.replace("Tr0ub4dor#3", hidden))["message"]


@pytest.mark.parametrize(
    ("before", "after", "moves"),
    [
        (["t a b"], ["t a b c"], False),
        (["t a b"], ["t a"], False),
        (["t a b"], ["t a#1 x#3 b#2"], False),
        (["t a b"], ["t a#1 renamed#2"], False),
        (["t a#1 b#2"], ["t b#7 a#8"], False),
        (["t a b b c"], ["t a b c"], False),
        (["t a", "u a"], ["t a", "u a", "v a"], False),
        (["t a b"], ["t b"], True),
        (["t a b"], ["t b a"], True),
        (["t a b"], ["t a renamed"], True),
        (["t a b"], ["t a b c#3"], True),
        (["t a b"], ["t a#1 x#2 b#3"], True),
        (["t a#1 b#5"], ["t a b"], True),
        (["t#1 a b"], ["renamed#1 x a b"], True),
        (["t#1 a b"], ["t#2 x a b"], True),
        (["t a", "u a"], ["u a"], True),
        (["t a"], ["u a", "t a"], True),
        (["t a"], ["t a", "u#2 a"], True),
    ],
)
def test_every_edit_that_moves_an_implicit_id_is_refused(session, folder, before, after, moves):
    folder.save("app.yaml", app(*before))
    assert session.attempt("app.yaml", app(*after)).get("refused") == ("field-id-implicit" if moves else None)


def test_an_accepted_write_returns_the_notices(session):
    [notice] = session.accepted(ITEMS, ITEMS_FILE + "  - {name: price, type: decimal}\n")["notices"]
    assert notice.startswith("field-id-implicit")


@pytest.mark.parametrize(
    "addition",
    [
        "env: {API_KEY: %s}",
        "env: [{key: API_KEY, default: [%s]}]",
        "env: [API_KEY=%s]",
        "env: [{key: A, default: %s, secret: 3}]",
        "conections: [{props: {token: %s}}]",
        "description: {url: 'https://me:%s@example.com'}",
        "env: {$ref: 'https://me:%s@example.com/a.yaml'}",
        'token: "%s',
        "token: %s: x",
        "\ttoken: %s",
        "token: *%s",
        "token: !%s [",
        "automations: [{name: a, trigger: {type: webhook, secret: %s}, actions: 1}]",
    ],
)
def test_a_secret_never_appears_in_a_refusal_or_on_stderr(session, addition):
    for path, head in {"app.yaml": ROOT_FILE, "new.yaml": "a: [\n", "new.json": "", ITEMS: ITEMS_FILE}.items():
        refusal = session.attempt(path, head + addition % "sk_live_MARKER")
        assert "refused" in refusal
        assert not any(secret in json.dumps(refusal) + session.stderr for secret in ("MARKER", SECRET))
