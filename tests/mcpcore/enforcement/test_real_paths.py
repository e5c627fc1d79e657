"""A guarded server checks where a path really leads."""

import os
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import AfterValidator, Field, FilePath

from mcpcore import Server, Tool
from mcpcore.enforcement import Access, Grant, Permit
from mcpcore.testing import Client

DOCS = Grant("docs/**", allow=["read", "write"])


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    (tmp_path / "outside.txt").touch()
    for folder in "root/docs", "root/private":
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "root")
    for name in "docs/guide.md", "docs/.env", "private/key":
        Path(name).write_text(name)
    links = {
        "up": "..",
        "far": "../../outside.txt",
        "new": "../made",
        "loop": "loop",
        "env": ".env",
        "same": "guide.md",
    }
    for name, target in links.items():
        Path("docs", name).symlink_to(target)
    Path("private/back").symlink_to("../docs/guide.md")


def echo(path: str):
    return path


def text(function=echo, needs=Access("read", paths="path"), permit=None, options=None, /, **arguments):  # noqa: B008
    permit = permit or Permit(DOCS, protected="**/.env")
    server = Server("test", tools={"f": Tool(function, needs=needs)}, guard=lambda _: permit, **options or {})
    return Client(server).call("f", **arguments)["content"][0]["text"]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("docs/up/private/key", "out-of-scope"),
        ("docs/up/not-yet/there", "out-of-scope"),
        ("docs/new", "out-of-scope"),
        ("docs/up/private/back", "out-of-scope"),  # deleting it would delete the link, which is outside
        ("docs/far", "outside-root"),
        ("docs/loop", "broken-link"),
        ("docs/env", "protected"),
    ],
)
def test_a_link_out_of_scope_is_denied_without_naming_its_target(path, reason):
    denial = text(path=path)
    assert f'"denied":"{reason}"' in denial
    assert f'"path":"{path}"' in denial


@pytest.mark.parametrize("path", ["docs/guide.md", "docs/same", "docs/not-yet/there", "docs/up/docs/guide.md"])
def test_a_path_that_stays_in_scope_is_handed_over_as_it_was_spelled(path):
    assert text(path=path) == path


def test_a_listing_shows_no_name_from_outside():
    def list_files(permit: Permit, directory: str = "."):
        found = []
        for folder, folders, names in os.walk(directory or ".", followlinks=True):
            folders[:] = [name for name in folders if permit.reaches(Path(folder, name).as_posix(), "read")]
            found += [path for name in names if permit.allows(path := Path(folder, name).as_posix(), "read")]
        return sorted(found)

    needs = Access("read", under="directory")
    assert text(list_files, needs) == '["docs/guide.md","docs/same"]'
    assert "out-of-scope" in text(list_files, needs, directory="docs/up")


def test_paths_lie_under_the_first_root_which_may_itself_be_a_link(tmp_path, monkeypatch, caplog):
    (tmp_path / "alias").symlink_to("root")
    monkeypatch.chdir("/")
    needs, permit = Access("read", paths="path"), Permit(DOCS, roots=[tmp_path / "alias"])
    assert text(echo, needs, permit, path="docs/same") == "docs/same"
    assert "out-of-scope" in text(echo, needs, permit, path="docs/up/private/key")
    assert caplog.text == ""


def test_the_working_directory_is_logged_once(caplog):
    tool = Tool(echo, needs=Access("read", paths="path"))
    client = Client(Server("test", tools={"f": tool}, guard=lambda _: DOCS))
    client.call("f", path="docs/a"), client.call("f", path="docs/b")
    assert caplog.text.count(os.getcwd()) == 1


def test_a_server_whose_paths_are_not_on_disk_can_say_so():
    assert text(echo, Access("read", paths="path"), None, {"resolve_paths": False}, path="docs/far") == "docs/far"


def test_a_link_does_not_lead_a_write_into_the_read_scope():
    permit = Permit(Grant("docs", allow=["read", "write"], read_scope="**"))
    assert text(echo, Access("read", paths="path"), permit, path="docs/new") == "docs/new"
    assert "out-of-scope" in text(echo, Access("write", paths="path"), permit, path="docs/new")


def test_what_is_checked_is_what_a_validator_made():
    def climb(path: Annotated[str, AfterValidator(lambda path: path.replace("^", ".."))]):
        return path

    def page(path: Annotated[str, AfterValidator(lambda name: f"docs/{name}.md"), Field(alias="name")] = "private/key"):
        return path

    assert "out-of-scope" in text(climb, path="docs/^/private/key")
    assert text(page, name="guide") == "docs/guide.md"
    assert "out-of-scope" in text(page)


def test_a_validator_does_not_tell_what_exists_outside_the_scope():
    def read(path: FilePath):
        return path.read_text()

    assert text(read, path="private/key").replace("key", "gone") == text(read, path="private/gone")
    assert "does not point to a file" in text(read, path="docs/gone")


def test_paths_keep_their_types():
    def show(path: set[Path]):
        return repr(path)

    assert text(show, path=["docs/x/../a"]) == repr({Path("docs/a")})
