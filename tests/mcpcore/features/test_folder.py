import os
from pathlib import Path
from urllib.parse import quote

import pytest

from mcpcore import Folder, Server
from mcpcore.enforcement import Grant, Permit
from mcpcore.features import folder
from mcpcore.testing import Client, RpcError

TEMPLATE = "file:///docs/{+path}"


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "secret.txt", "docs-old/a.md", "docs/guide.md", "docs/año/a b#1%.txt", "docs/.env", "docs/.git/config":
        Path(name).parent.mkdir(exist_ok=True, parents=True)
        Path(name).write_text(name, "utf-8")
    links = {"up": "..", "out.md": "../secret.txt", "env": ".env", "loop": "loop", "old": "../docs-old"}
    for name, target in {**links, "same.md": "guide.md"}.items():
        Path("docs", name).symlink_to(target)
    os.mkfifo("docs/pipe")


def serving(resource=None, **options):
    return Client(Server("test", resources={TEMPLATE: resource or Folder("docs")}, **options))


def listed(client):
    return [each["name"] for each in client.request("resources/list")["resources"]]


def test_every_listed_file_can_be_read():
    client = serving()
    resources = client.request("resources/list")["resources"]
    assert resources[1] == {"uri": "file:///docs/guide.md", "name": "guide.md", "mimeType": "text/markdown"}
    texts = [client.read(each["uri"])["contents"][0]["text"] for each in resources]
    assert texts == ["docs/año/a b#1%.txt", "docs/guide.md", "docs/guide.md"]


def test_names_as_people_write_them_are_listed_and_those_that_cannot_be_served_are_not():
    served = ["1.00\u202fPM.png", "no\xa0break", "👨\u200d👧.md"]
    for name in *served, "C:x", "a\\b", "a\tb", " ", os.fsdecode(b"caf\xe9"):
        Path("docs/año", name).touch()
    client = serving(Folder("docs/año", exclude="a b*"))
    assert listed(client) == served
    assert all(client.read(each["uri"]) for each in client.request("resources/list")["resources"])


@pytest.mark.parametrize(
    "path",
    [
        *("../secret.txt", "..\\secret.txt", "/etc/hostname", "up/secret.txt", "out.md", "old/a.md"),
        *(".env", ".ENV", "env", ".git/config", "loop", "pipe", "año", "missing", "guide.md/x", "a" * 300, "a\0"),
    ],
)
def test_nothing_else_is_found(path):
    with pytest.raises(RpcError, match="Resource not found"):
        serving().read("file:///docs/" + quote(path, safe=""))


def test_what_is_excluded_can_be_chosen():
    assert listed(serving(Folder("docs", exclude=["**/*.md", ".git", "año"]))) == [".env", "env"]


@pytest.mark.parametrize(
    ("data", "contents"),
    [(b"\xef\xbb\xbfa\r\n", {"text": "a\r\n"}), (b"caf\xe9", {"blob": "Y2Fm6Q=="}), (b"a\0", {"blob": "YQA="})],
)
def test_utf8_is_text_and_anything_else_is_bytes(data, contents):
    Path("docs/a.txt").write_bytes(data)
    [part] = serving().read("file:///docs/a.txt")["contents"]
    assert part == {"uri": "file:///docs/a.txt", "mimeType": "text/plain", **contents}


def test_a_file_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(folder, "MAX_FILE_BYTES", 5)
    with pytest.raises(RpcError, match="larger than 5 bytes"):
        serving().read("file:///docs/guide.md")


def test_the_listing_follows_the_disk_and_comes_in_pages():
    client = serving(page_size=2)
    Path("docs/a.md").touch()
    first = client.request("resources/list")
    second = client.request("resources/list", cursor=first["nextCursor"])
    names = [each["name"] for page in (first, second) for each in page["resources"]]
    assert names == ["a.md", "año/a b#1%.txt", "guide.md", "same.md"]


@pytest.mark.parametrize("page_size", [1, 2, 3])
def test_pages_hold_each_entry_once_though_files_come_and_go(page_size):
    Path("docs/año-old").touch()
    resources = {TEMPLATE: Folder("docs"), "file:///docs/same.md": lambda: "", "old://{+path}": Folder("docs-old")}
    client = Client(Server("test", resources=resources, page_size=page_size))
    pages = [client.request("resources/list")]
    Path("docs/a.md").touch()
    while "nextCursor" in pages[-1]:
        pages.append(client.request("resources/list", cursor=pages[-1]["nextCursor"]))
    assert [each["uri"].removeprefix("file:///docs/") for page in pages for each in page["resources"]] == [
        *("same.md", "a%C3%B1o/a%20b%231%25.txt", "a%C3%B1o-old", "guide.md", "old://a.md")
    ]
    with pytest.raises(RpcError, match="Unknown cursor"):
        client.request("resources/list", cursor="nonsense")


def test_a_page_does_not_look_at_the_files_of_other_pages():
    class Counting(Permit):
        def check_policy(self, path, operations):
            asked.append(path)

    for number in range(100):
        Path(f"docs/año/{number:03}").touch()
    asked = []
    client = serving(page_size=10, guard=lambda _: Counting(Grant("**", allow="read")))
    client.request("resources/list", cursor=client.request("resources/list")["nextCursor"])
    assert len(asked) == 22


def test_a_path_is_completed():
    asked = {"ref": {"type": "ref/resource", "uri": TEMPLATE}, "argument": {"name": "path", "value": "año/a"}}
    assert serving().request("completion/complete", **asked)["completion"]["values"] == ["año/a b#1%.txt"]


@pytest.mark.parametrize("has_roots", [False, True])
def test_under_a_guard_a_caller_sees_only_what_it_may_read(tmp_path, has_roots):
    permit = Permit(Grant("docs/*.md", allow="read"), roots=[tmp_path] * has_roots, protected="docs/same.md")
    client = serving(guard=lambda _: permit)
    assert listed(client) == ["guide.md"]
    asked = {"ref": {"type": "ref/resource", "uri": TEMPLATE}, "argument": {"name": "path", "value": ""}}
    assert client.request("completion/complete", **asked)["completion"]["values"] == ["guide.md"]
    assert client.read("file:///docs/guide.md")["contents"][0]["text"] == "docs/guide.md"
    with pytest.raises(RpcError, match="out-of-scope"):
        client.read("file:///docs/a%C3%B1o/missing.txt")


def test_a_caller_with_no_grant_sees_nothing():
    assert listed(serving(guard=lambda _: None)) == []


def test_mistakes_are_refused_at_registration():
    with pytest.raises(NotADirectoryError, match="dcos"):
        Folder("dcos")
    with pytest.raises(ValueError, match="ends in its one variable"):
        Server("test", resources={"file:///docs": Folder("docs")})
