"""A clone that has no filter, or has not heard of a policy, refuses plaintext and is otherwise as usual."""

import os
import stat

import pytest

from tests.tovio.gitfilter.everyday import MARKER, SECRET, on_host, refused, remote_of, succeeds
from tovio.trust.sealing import is_sealed

pytestmark = pytest.mark.slow


def clone_of(vault, *flags, **options):
    return vault.clone("bob", *flags, source=remote_of(vault), **options)


@pytest.mark.parametrize("flags", [[], ["-c", "core.autocrlf=true"]])
def test_a_clone_without_init_refuses_plaintext_and_works_on_everything_else(vault, flags):
    bob = clone_of(vault, *flags)
    os.utime(bob.path / "secrets/db.env", (1, 1))
    bob.commit({"other.txt": "fine"}), bob.git("push", "-q")
    assert bob.git("show", "--name-only", "--format=") == "other.txt"

    for attempt in (
        f"echo {MARKER} >secrets/api.env",
        f"echo {MARKER}... >secrets/db.env",
        f"echo {MARKER}... >>secrets/db.env",
        f"mkdir -p Secrets/a && echo {MARKER} >'Secrets/a/b c'",
        r"printf '\377\376h\0u\0n\0' >secrets/utf16",
    ):
        assert "failed to encode" in refused(bob, f"{attempt} && git add -A && git commit -m m && git push")
        succeeds(bob, "git clean -qfd && git restore .")
    assert MARKER.encode() not in on_host(vault)


def test_init_opens_what_was_checked_out_without_it(vault):
    bob, stranger = clone_of(vault, home=vault.home), vault.clone("stranger", source=remote_of(vault))
    bob.tovio("init"), stranger.tovio("init")
    assert (bob.path / "secrets/db.env").read_text() == SECRET
    assert (stranger.path / "secrets/db.env").read_bytes() == vault.blob("main:secrets/db.env")
    assert bob.git("status", "--porcelain") == stranger.git("status", "--porcelain") == ""


def test_init_writes_again_a_file_that_a_later_line_gave_other_line_ends(vault):
    vault.commit({".gitattributes": (vault.path / ".gitattributes").read_text() + "* text=auto eol=crlf\n"})
    bob = vault.clone("bob")
    bob.tovio("init")
    assert (bob.path / "secrets/db.env").read_bytes() == vault.blob("main:secrets/db.env")


def test_a_file_that_a_clone_without_init_added_again_after_its_policy_went_stays_sealed(vault):
    bob = clone_of(vault)
    vault.tovio("policy", "remove", "secrets"), vault.git("commit", "-qm", "Remove"), vault.git("push", "-q")
    succeeds(bob, "git pull -q && touch -t 200001010000 secrets/* && git commit -qam Everything && git push -q")
    succeeds(vault, "git pull -q && touch -t 200001010000 secrets/*")
    assert (vault.path / "secrets/db.env").read_text() == SECRET and vault.git("status", "--porcelain") == ""


def test_a_policy_that_was_pulled_without_the_trust_branch_is_obeyed(vault):
    bob = clone_of(vault, home=vault.home)
    bob.tovio("init")
    vault.commit({"api.env": "old"}), vault.git("push", "-q")
    vault.tovio("policy", "add", "api", "--path", "/api.env", "keys/**")
    vault.git("commit", "-qm", "Protect"), vault.git("push", "-q")
    bob.git("pull", "-q", "origin", "main")
    bob.commit({"other.txt": "fine"})

    assert "tovio sync" in refused(bob, f"echo {MARKER} >api.env && git commit -am m")
    assert "tovio sync" in refused(bob, "git restore . && mkdir keys && git mv other.txt keys && git commit -m m")
    bob.git("reset", "-q", "--hard"), bob.tovio("sync")
    assert (bob.path / "api.env").read_text() == "old"
    bob.commit({"api.env": MARKER})
    assert is_sealed(bob.blob("main:api.env"))


def test_a_full_pull_opens_the_files_of_a_first_policy(project):
    bob = project.clone("bob", source=project.publish(), home=project.home)
    bob.tovio("init")
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({"secrets/db.env": SECRET}), project.git("push", "-q"), bob.git("pull", "-q")
    assert (bob.path / "secrets/db.env").read_text() == SECRET and bob.git("status", "--porcelain") == ""


def test_what_a_dropped_policy_covered_is_not_stored_in_clear(vault):
    bob = clone_of(vault, home=vault.home)
    bob.tovio("init"), bob.tovio("policy", "add", "keys", "--path", "keys/**", "--local")
    bob.commit({"keys/a": "first"})
    vault.tovio("policy", "add", "keys", "--path", "other/**"), bob.tovio("sync", "--drop-clashes")
    assert "TVO-PERM-008" in refused(bob, f"echo {MARKER} >keys/a && git commit -am m")
    assert bob.git("status", "--porcelain") == " M keys/a"


@pytest.mark.parametrize("theirs", [b"*.png binary", b"\xef\xbb\xbf* text=auto\r\n*.env filter=lfs\r\n", b""])
def test_the_lines_join_a_persons_own_attributes_and_leave_with_the_policy(project, theirs):
    project.commit({".gitattributes": theirs})
    file = project.path / ".gitattributes"
    file.write_bytes(b"# unstaged\r\n" * bool(theirs) + theirs)
    for _ in range(2):
        project.tovio("policy", "add", "secrets", "--path", "my secrets/**", "**/*.env")
    assert project.blob(":.gitattributes").count(b"# tovio protects") == file.read_bytes().count(b"# tovio") == 2
    assert b"unstaged" not in project.blob(":.gitattributes")
    project.git("commit", "-qm", "Protect")
    bob = project.clone("bob")
    assert bob.git("check-attr", "working-tree-encoding", "my secrets/a", "b/c.env").count("UTF-32LE") == 2

    project.tovio("policy", "remove", "secrets")
    assert not theirs or project.blob(":.gitattributes").splitlines() == theirs.splitlines()
    assert "tovio" not in (file.read_text() if file.exists() else "")


def test_init_puts_the_lines_back_behind_one_that_beats_them(vault):
    file = vault.path / ".gitattributes"
    vault.commit({".gitattributes": file.read_text() + "*.png binary\n"})
    assert "note" not in vault.tovio("init")
    vault.commit({".gitattributes": file.read_text() + "*.env filter=lfs\n"}), vault.tovio("init")
    vault.git("commit", "-qm", "Put them last")
    assert vault.clone("bob").git("check-attr", "filter", "secrets/db.env").endswith("tovio")
    assert "note" not in vault.tovio("init")


def test_the_lines_take_in_no_ordinary_neighbour(project):
    project.tovio("policy", "add", "keys", "--path", "/key?.pem", "año/**"), project.git("commit", "-qm", "Protect")
    bob = project.clone("bob")
    paths = dict.fromkeys(["key1.pem", "KEY1.PEM", "keyé.pem", "año/x", "AÑO/x"], "UTF-32LE")
    paths |= dict.fromkeys(["keys-public.pem", "key.pem", "ano/x", "a/key1.pem"], "unspecified")
    fields = bob.git("check-attr", "-z", "working-tree-encoding", *paths).split("\0")
    assert dict(zip(fields[::3], fields[2::3], strict=False)) == paths


def test_a_policy_over_everything_leaves_the_attributes_readable(project):
    project.tovio("policy", "add", "all", "--path", "**"), project.commit({".gitignore": "build\n"})
    bob = project.clone("bob")
    assert "tovio protects" in (bob.path / ".gitattributes").read_text() and is_sealed(bob.blob("main:README.md"))
    assert "failed to encode" in refused(bob, "echo plain >new && git add new")


@pytest.mark.parametrize("arguments", [[], ["--base", "main"]])
def test_verify_fails_on_a_clear_file_that_git_mv_brought(vault, arguments):
    bob = clone_of(vault)
    assert bob.tovio("verify", *arguments)["verified"]
    succeeds(bob, "git switch -qc topic && git mv README.md secrets && git commit -qm m")
    assert "`secrets/README.md` in clear" in bob.refusal("verify", *arguments)["cause"]
    succeeds(bob, "git rm -q secrets/README.md && git commit -qm m")
    assert bob.run("verify", *arguments)[0] == (13 if arguments else 0)


@pytest.mark.parametrize("glob", [".env", "*.pem", "secrets", "secrets/"])
def test_a_bare_name_is_refused_with_its_two_meanings(project, glob):
    cause = project.refusal("policy", "add", "env", "--path", "fine/**", glob)["cause"]
    assert f"`/{glob}`" in cause and f"`**/{glob}`" in cause
    assert project.tovio("policy", "list") == {"policies": []}


@pytest.mark.parametrize(("setting", "mode"), [("group", 0o660), ("all", 0o664), ("0640", 0o640), ("umask", 0o600)])
def test_our_files_take_the_repositorys_shared_mode_whatever_the_umask(blank, setting, mode):
    before = os.umask(0o077 if mode != 0o600 else 0)
    try:
        project = blank.create(f"--shared={setting}")
        project.tovio("policy", "add", "secrets", "--path", "secrets/**"), project.commit({"secrets/a": SECRET})
        agent = project.hire("a", "**")
        agent.write("a.py", "def f(): pass"), agent.call("search_symbols", query="f")
    finally:
        os.umask(before)
    git = project.path / ".git"
    for path in git / "info/attributes", git / "tovio", *git.glob("tovio/**/*"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o666 == mode, path
    for path in (git / "info", git / "hooks", git / "tovio-check", *git.glob("hooks/*")) if mode != 0o600 else ():
        assert path.stat().st_mode & 0o050 == 0o050, path


def test_attributes_that_git_cannot_read_are_named(project):
    project.commit({".gitattributes": "*.png binary\r\n".encode("utf-16")})
    assert "UTF-16" in project.refusal("policy", "add", "secrets", "--path", "secrets/**")["cause"]
    project.commit({".gitattributes": "*.png binary\n"}), project.tovio("init")
    assert b"tovio protects" in project.blob(":.gitattributes")
