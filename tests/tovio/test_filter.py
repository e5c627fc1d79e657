"""Protected content, as a human meets it through plain git."""

import os
import random
import subprocess
import unicodedata

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mcpcore.enforcement import Prohibition
from tests.tovio.project import ISOLATION
from tovio.core.attributes import lines_for
from tovio.core.git import decode, encode
from tovio.core.sealing import is_sealed

FILES = {"secrets/db.env": b"a\r\nb\r\nc\r\n", "secrets/empty": b"", "secrets/key.bin": bytes(range(256)) * 600}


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
    assert added["sealed"] == list(FILES) and "History still has the clear ones" in added["note"]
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


def test_a_clear_file_moved_under_a_policy_is_sealed_at_the_next_add(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    (project.path / "secrets").mkdir()
    project.git("mv", "README.md", "secrets/")
    os.utime(project.path / "secrets/README.md", (1, 1))
    project.git("commit", "-qam", "Move")
    assert is_sealed(project.blob("main:secrets/README.md"))


def test_a_second_human_reads_once_added_and_not_before_nor_after_removal(project):
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit(FILES)
    bob = project.clone("bob", source=project.publish())
    bob.tovio("init")
    assert all(map(is_sealed, work_tree(bob).values()))
    assert_clean(bob)
    assert "Sealed under the policy secrets" in bob.git("show")
    for name, addition in ("secrets/new", b"typed"), ("secrets/empty", work_tree(bob)["secrets/empty"] + b"typed"):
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
    project.tovio("policy", "add", "secrets", "--path", "secrets/**", "*.env")
    attributes.write_text(attributes.read_text() + "* filter=later\n")
    project.tovio("policy", "list")
    assert attributes.read_text().startswith("*.bin filter=mine\n* filter=later\n# BEGIN")
    names = "secrets/a.bin", "a.env", "secrets.md", "a.env.example", "secrets-public/a", "docs/Straße.psd", "日本/a"
    filters = [line.split()[-1] for line in project.git("check-attr", "filter", *names).splitlines()]
    assert filters == ["tovio", "tovio", *["later"] * 5]
    assert project.code("policy", "add", "long", "--path", "x" * 500) == "TVO-MCP-005"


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
