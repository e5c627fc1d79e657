"""Protected content, as a human meets it through plain git."""

import io
import os
import random
import subprocess
import unicodedata
from unittest import mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mcpcore.enforcement import Prohibition
from tests.tovio.gitfilter.everyday import follow_advice, shell
from tests.tovio.project import ISOLATION
from tovio.drivers import serve_filter
from tovio.errors import TovioError
from tovio.git.process import Git, decode, encode
from tovio.gitfilter.attributes import lines_for
from tovio.gitfilter.filter import Filter
from tovio.gitfilter.patterns import could_match
from tovio.gitfilter.worktree import tracked
from tovio.human.human import Human
from tovio.trust.sealing import is_sealed, seal_of

pytestmark = pytest.mark.slow

FILES = {"secrets/db.env": b"a\r\nb\r\nc\r\n", "secrets/short": b"s", "secrets/key.bin": bytes(range(256)) * 600}


def assert_clean(project):
    for path in project.path.glob("secrets/*"):
        os.utime(path, (1, 1))  # so that git asks the filter instead of trusting the file's time
    assert project.git("status", "--porcelain") == ""


def work_tree(project):
    return {name: (project.path / name).read_bytes() for name in FILES}


def test_status_is_clean_after_checkout_land_and_rotation_and_on_an_old_branch(project):
    project.commit(FILES)
    project.git("branch", "old")
    added = project.tovio("policy", "add", "secrets", "--path", "/secrets")
    assert added["sealed"] == sorted(FILES) and "History still has the clear ones" in added["note"]
    project.git("commit", "-q", "-m", "Seal")
    project.commit({".gitattributes": "secrets/** text eol=lf filter=other\n"})
    assert all(is_sealed(project.blob(f"main:{name}")) for name in FILES) and work_tree(project) == FILES
    assert_clean(project)
    for branch in "old", "main":
        project.git("switch", "-q", branch)
        assert work_tree(project) == FILES
        assert_clean(project)
    project.hire("a", "**", grant="secrets").commit({"secrets/new": "new"})
    project.tovio("policy", "rotate", "secrets")
    assert_clean(project)
    project.tovio("land", "a")
    assert (project.path / "secrets/new").read_text() == "new"
    assert_clean(project)
    project.tovio("policy", "remove", "secrets")
    assert_clean(project)
    project.commit({"secrets/new": "now public"})
    assert project.blob("main:secrets/new") == b"now public"


def test_git_diff_merge_and_rebase_work_on_plaintext(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({"secrets/s": "1\n2\n3\n", "tovio.py": "raise SystemExit('the work tree was imported')"})
    project.git("branch", "clash"), project.git("switch", "-q", "-c", "side")
    project.commit({"secrets/s": "1\n2\nthree\n"})
    project.git("switch", "-q", "main")
    project.tovio("policy", "rotate", "secrets")
    (project.path / "secrets/s").write_text("one\n2\n3\n")
    assert "-1\n+one\n" in project.git("diff")
    project.git("commit", "-qam", "One")
    assert "-1\n+one\n" in project.git("show")
    project.git("rebase", "-q", "main", "side")
    assert (project.path / "secrets/s").read_text() == "one\n2\nthree\n" and is_sealed(project.blob("side:secrets/s"))

    project.git("switch", "-q", "clash")
    project.commit({"secrets/s": "uno\n2\n3\n"})
    assert project.run_git("merge", "side").returncode == 1
    assert (project.path / "secrets/s").read_text() == "<<<<<<< ours\nuno\n=======\none\n>>>>>>> theirs\n2\nthree\n"
    project.commit({"secrets/s": "uno\n2\nthree\n"})
    assert b"three" not in project.run_git("cat-file", "--batch-all-objects", "--batch").stdout


@pytest.fixture
def guarded(project):
    """A project with a policy, and a branch `old` that has a file under it in clear."""
    (
        project.git("switch", "-q", "-c", "old"),
        project.commit({"secrets/old": "old"}),
        project.git("switch", "-q", "main"),
    )
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({"secrets/first": "first"})
    return project


@pytest.mark.parametrize(
    ("attempt", "again"),
    [
        ("printf old >new && git add new && git mv new secrets/old && git commit --no-verify -m m", "commit -m m"),
        ("git checkout old -- secrets/old && git commit -m m", "commit -m m"),
        ("git cherry-pick old", "commit -m m"),
        ("git merge -m m old", "commit -m m"),
        ("git rebase main old", "commit -m m"),
        ("git format-patch -1 --stdout old | git am", "am --continue"),
    ],
)
def test_a_clear_file_that_goes_round_the_filter_is_not_committed(guarded, attempt, again):
    before = guarded.tip("main")
    follow_advice(guarded, shell(guarded, attempt))
    assert guarded.tip("HEAD") == before
    guarded.git(*again.split())
    assert is_sealed(guarded.blob("HEAD:secrets/old")) and (guarded.path / "secrets/old").read_text() == "old"
    assert_clean(guarded)


def test_the_hook_passes_a_link_a_deletion_and_a_mode(guarded):
    (guarded.path / "secrets/link").symlink_to("first")
    guarded.commit({"secrets/first": None, "secrets/keep": "x"})
    guarded.git("switch", "-q", "old"), (guarded.path / "secrets/old").chmod(0o755)
    guarded.git("commit", "-qam", "A mode")


def test_a_file_takes_the_key_of_the_policy_that_it_comes_under(guarded):
    guarded.tovio("policy", "add", "other", "--path", "other/**")
    follow_advice(guarded, shell(guarded, "git mv secrets other && git commit -m m"))
    guarded.git("commit", "-qm", "Move")
    assert seal_of(guarded.blob("main:other/first")).policy == "other"
    guarded.tovio("policy", "remove", "other")
    assert guarded.tovio("policy", "add", "renamed", "--path", "other/**")["sealed"] == ["other/first"]
    guarded.git("commit", "-qm", "Rename")
    assert guarded.hire("a", "**", grant="renamed").read("other/first") == "first"


def test_a_plain_pull_brings_new_keys_and_policies(guarded):
    bob = guarded.clone("bob", source=guarded.publish(), home=guarded.home)
    bob.tovio("init"), bob.tovio("convention", "add", "x", "--text", "Not yet sent", "--local")
    assert "tovio sync" in guarded.tovio("policy", "rotate", "secrets", "--local")["next"]
    guarded.commit({"secrets/first": "rotated"}), guarded.tovio("sync"), guarded.git("push", "-q")
    bob.git("pull", "-q")
    assert (bob.path / "secrets/first").read_text() == "rotated"

    guarded.tovio("policy", "add", "new", "--path", "/new.env"), guarded.tovio("sync")
    follow_advice(bob, shell(bob, "git pull -q && echo secret >new.env && git add . && git commit -m m"))
    bob.git("commit", "-qm", "Sealed")
    assert is_sealed(bob.blob("main:new.env")) and bob.tovio("sync")["sent"] == 1

    forged = guarded.git("commit-tree", "-p", "tovio/trust", "-m", "Plain", "tovio/trust^{tree}")
    for remote, is_heard in ("stranger", False), ("origin", True):
        guarded.git("update-ref", f"refs/remotes/{remote}/tovio/trust", forged)
        done = guarded.run_git("cat-file", "--filters", "main:secrets/first")
        assert (done.stdout, b"TVO-TRUST-003" in done.stderr) == (b"rotated", is_heard)


def test_a_binary_file_that_one_side_only_sealed_takes_the_others_change(project):
    project.commit({"secrets/b": b"\0old"}), project.git("switch", "-q", "-c", "side")
    project.commit({"secrets/b": b"\0new"}), project.git("switch", "-q", "main")
    project.tovio("policy", "add", "secrets", "--path", "secrets/**"), project.git("commit", "-qm", "Seal")
    project.git("merge", "-q", "-m", "Merge", "side")
    assert (project.path / "secrets/b").read_bytes() == b"\0new" and is_sealed(project.blob("main:secrets/b"))


def test_a_sealed_file_that_was_put_in_anothers_place_is_not_overwritten(guarded):
    guarded.commit({"secrets/second": "second"})
    (guarded.path / "secrets/first").write_bytes(other := guarded.run_git("cat-file", "blob", ":secrets/second").stdout)
    guarded.tovio("init")
    assert (guarded.path / "secrets/first").read_bytes() == other


def test_what_a_clone_without_the_filter_commits_is_found_and_can_be_sealed(guarded):
    careless = guarded.clone("careless", source=guarded.publish())
    careless.git("mv", "README.md", "secrets/new"), careless.git("commit", "-qm", "Move")
    careless.git("push", "-q"), guarded.git("pull", "-q")
    assert guarded.tovio("sync")["in_clear"] == ["secrets/new"]
    assert guarded.tovio("policy", "add", "secrets", "--path", "secrets/**")["sealed"] == ["secrets/new"]
    assert guarded.tovio("sync") == {"remote": "origin", "received": 0, "sent": 0, "opened": 0}


def test_policy_add_seals_files_as_the_work_tree_has_them_and_keeps_their_flags(project):
    project.git("config", "core.autocrlf", "true")
    for way in "clean", "smudge":
        project.git("config", f"filter.rot13.{way}", "tr a-z n-za-m")
    files = {"secrets/crlf": b"a\r\n", "secrets/large": b"content"}
    others = dict.fromkeys(["secrets/edited", "secrets/local", "secrets/sparse"], "committed")
    project.commit(files | others | {".gitattributes": "large filter=rot13\n"})
    project.git("update-index", "--skip-worktree", "secrets/sparse"), (project.path / "secrets/sparse").unlink()
    project.git("update-index", "--assume-unchanged", "secrets/local")
    for name in "edited", "local":
        (project.path / "secrets" / name).write_text("not to be staged")
    project.tovio("policy", "add", "secrets", "--path", "secrets/**"), project.git("commit", "-qm", "Seal")
    assert project.git("status", "--porcelain") == " M secrets/edited"
    opened = {name: project.git("cat-file", "--filters", f"main:{name}") for name in files | others}
    assert opened == {"secrets/crlf": "a\r", "secrets/large": "content"} | others


def test_policy_add_says_when_a_glob_covers_less_than_it_seems_to(project):
    project.commit({"api/.env": "x", "keys/one": "x"}), (project.path / "src/.env").write_text("untracked")
    assert sorted(project.tovio("policy", "add", "env", "--path", "./.env")["not_covered"]) == ["api/.env", "src/.env"]
    assert "Quote a glob" in project.tovio("policy", "add", "keys", "--path", "keys/one")["warning"]
    assert "warning" not in project.tovio("policy", "add", "app", "--path", "src/app/**")
    for glob in "*.{pem,key}", "!x", project.path / "x":
        assert project.code("policy", "add", "bad", "--path", glob) == "TVO-MCP-003"


def test_stashes_work_trees_and_archives(guarded, tmp_path):
    (guarded.path / "secrets/first").write_text("stashed"), (guarded.path / "secrets/new").write_text("untracked")
    guarded.git("stash", "-qu")
    assert is_sealed(guarded.blob("stash:secrets/first")) and is_sealed(guarded.blob("stash^3:secrets/new"))
    (
        guarded.git("worktree", "add", "-q", str(tmp_path / "linked")),
        guarded.git("-C", tmp_path / "linked", "stash", "pop"),
    )
    assert [(tmp_path / "linked/secrets" / name).read_text() for name in ("first", "new")] == ["stashed", "untracked"]
    assert "README.md" in (archive := guarded.git("archive", "main")) and "first" not in archive
    guarded.tovio("policy", "remove", "secrets")
    assert "first" in guarded.git("archive", "main")
    clone = guarded.clone("clone", home=guarded.home)
    assert clone.tovio("init") and (clone.path / "secrets/first").read_text() == "first"


def packets(*payloads):
    return b"".join(b"%04x%s" % (len(payload) + 4, payload) for payload in payloads) + b"0000"


def test_the_filter_answers_whole_requests_and_never_gives_plaintext_for_a_broken_one(guarded):
    with mock.patch.dict(os.environ, guarded.env):
        human = Human(guarded.repository())
        files = Filter(human.repo, human.trust, human.keyring)
    talk = packets(b"git-filter-client\n", b"version=2\n") + packets(b"capability=clean\n")
    talk += packets(b"command=clean\n", b"pathname=secrets/a=b\n") + packets(b"hunter", b"2")

    def replies(requests):
        with pytest.raises((EOFError, TovioError)):
            serve_filter(files, io.BytesIO(requests), written := io.BytesIO())
        return written.getvalue()

    assert files.clean("secrets/a=b", b"hunter2") in replies(talk)
    assert not any(b"status" in replies(talk[:end]) for end in range(len(talk)))
    assert b"hunter" not in replies(talk.replace(b"=clean", b"=clear"))

    @settings(max_examples=300)
    @given(st.integers(0, len(talk)), st.integers(0, 4), st.binary(max_size=4) | st.sampled_from([b"0000", b"0001"]))
    def check(place, removed, added):
        assert replies(talk[:place] + added + talk[place + removed :])[-4:] in (b"", b"0000")

    check()


def test_git_is_told_plainly_when_the_keys_cannot_be_had(guarded, tmp_path):
    (guarded.path / "secrets/first").write_text("changed")
    (tmp_path / "odd/identity.json").mkdir(parents=True)
    for home, complaint in ("elsewhere", b"the same TOVIO_HOME"), ("odd", b"TVO-STORE-002"):
        guarded.env["TOVIO_HOME"] = str(tmp_path / home)
        refused = guarded.run_git("add", "secrets")
        assert refused.returncode and complaint in refused.stderr and b"Traceback" not in refused.stderr


def test_a_second_human_reads_once_added_and_not_before_nor_after_removal(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit(FILES)
    bob = project.clone("bob", source=project.publish())
    bob.tovio("init")
    assert all(map(is_sealed, work_tree(bob).values()))
    assert_clean(bob)
    assert "Sealed under the policy secrets" in bob.git("show")
    for name, addition in ("secrets/new", b"typed"), ("secrets/short", work_tree(bob)["secrets/short"] + b"typed"):
        (bob.path / name).write_bytes(addition)
        assert b"TVO-PERM-00" in bob.run_git("add", name).stderr
    bob.git("clean", "-qf"), bob.git("restore", ".")

    project.tovio("human", "add", bob.tovio("human", "show")["public_key"]), project.tovio("sync")
    assert bob.tovio("sync")["opened"] == 3 and work_tree(bob) == FILES
    assert_clean(bob)
    agent = bob.hire("a", "**", grant="secrets")
    project.tovio("policy", "rotate", "secrets"), project.tovio("sync"), bob.tovio("sync")
    assert agent.commit({"secrets/x": "under a key that came by sync"})["verified"]

    assert project.tovio("human", "remove", "bob")["rotated"] == ["secrets"]
    project.commit({"secrets/db.env": "after"})
    project.git("push", "-q")
    bob.git("pull", "-q")
    assert is_sealed(work_tree(bob)["secrets/db.env"])


def test_the_persons_own_attributes_are_kept_and_come_first(project):
    attributes = project.path / ".git/info/attributes"
    attributes.parent.mkdir()
    attributes.write_text("*.bin filter=mine")
    project.tovio("policy", "add", "secrets", "--path", "secrets/**", "/*.env")
    attributes.write_text(attributes.read_text() + "* filter=later\n")
    project.tovio("policy", "list")
    assert attributes.read_text().startswith("*.bin filter=mine\n* filter=later\n# BEGIN")
    names = "secrets/a.bin", "a.env", "secrets.md", "a.env.example", "secrets-public/a", "docs/Straße.psd", "日本/a"
    filters = [line.split()[-1] for line in project.git("check-attr", "filter", *names).splitlines()]
    assert filters == ["tovio", "tovio", *["later"] * 5]
    assert project.code("policy", "add", "long", "--path", "/" + "x" * 500) == "TVO-MCP-005"


PIECES = [*'asKß[]!#" .-^é日Жǰ', "id", "secrets", "e\u0301", "한", "\u200c", ":", "ﬁ", "ệ"]
names = st.lists(st.sampled_from([*PIECES, "*", "?"]), min_size=1, max_size=4).map("".join)
globs = st.lists(st.one_of(st.just("**"), names.filter(lambda name: name.strip(". "))), min_size=1, max_size=3).map(
    "/".join
)
RESPELLINGS = [
    str.upper,
    str.lower,
    str.title,
    str.casefold,
    lambda name: unicodedata.normalize("NFD", name),
    lambda name: unicodedata.normalize("NFC", name),
    lambda name: name.replace("ss", "ß").replace("s", "ſ").replace("K", "\u212a").replace("ệ", "ê\u0323"),  # noqa: RUF001
    lambda name: name[:1] + "\ufeff" + name[1:],
    *(lambda name, ending=ending: name + ending for ending in (".", " ", ". .", ":stream", " :x")),
    *(lambda name, ending=ending: name.lstrip(".")[:6] + ending for ending in ("~1", "~1.", "~1 ", "~1:x", "~\u200c1")),
]


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("attributes")
    subprocess.run(["git", "init", "-q", "--template=", folder], check=True, env=os.environ | ISOLATION)
    (folder / ".git/info").mkdir()
    return folder


@settings(max_examples=300)
@given(globs, st.randoms(use_true_random=True))
@example("app/[id]/**", random.Random(0))
def test_no_path_under_a_policy_escapes_the_filter(checker, glob, chance):
    def fill(name):
        if name == "**":
            return chance.choice([[], ["x"], ["é", "y"]])
        name = "".join(
            chance.choice(["", "x", "é日"]) if c == "*" else chance.choice("xé日") if c == "?" else c for c in name
        )
        for respell in chance.sample(RESPELLINGS, chance.choice([0, 1, 1, 2])):
            name = respell(name)
        return [name]

    paths = {
        "/".join([*(each for name in glob.split("/") for each in fill(name)), *chance.choice([[], ["below"]])])
        for _ in range(60)
    }
    policy = Prohibition(glob)
    protected = [path for path in paths if all(name.strip(". ") for name in path.split("/")) and policy.matches(path)]
    (checker / ".git/info/attributes").write_bytes(b"".join(lines_for([glob])))
    command = ["git", "check-attr", "-z", "--stdin", "filter"]
    asked = encode("".join(f"{path}\0" for path in protected))
    answer = subprocess.run(
        command, cwd=checker, input=asked, capture_output=True, check=True, env=os.environ | ISOLATION
    )
    fields = decode(answer.stdout).split("\0")
    assert dict(zip(fields[::3], fields[2::3], strict=False)) == dict.fromkeys(protected, "tovio")
    assert answer.stderr == b""

    (checker / ".git/index").unlink(missing_ok=True)
    git, rows = Git(str(checker)), "".join(f"100644 {'1' * 40}\t{path}\0" for path in paths)
    git.run("update-index", "-z", "--index-info", stdin=encode(rows))
    assert list(tracked(git, [glob])) == list(filter(policy.matches, git.run("ls-files", "-z").split("\0")[:-1]))
    assert all(could_match([glob], [path]) for path in protected)


def test_binary_files_and_a_missing_key_are_never_merged_as_text(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({"secrets/b": b"\0\n1\n2\n3\n"}), project.git("switch", "-q", "-c", "side")
    project.commit({"secrets/b": b"\0\nT\n2\n3\n"}), project.git("switch", "-q", "main")
    project.commit({"secrets/b": b"\0\n1\n2\nO\n"})
    assert "+Binary: blake3:" in project.git("show")
    stranger = project.clone("stranger")
    stranger.tovio("init")
    assert b"TVO-PERM-001" in stranger.run_git("merge", "origin/side").stderr
    assert project.run_git("merge", "side").returncode == 1
    assert (project.path / "secrets/b").read_bytes() == b"\0\n1\n2\nO\n"
