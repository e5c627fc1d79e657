"""A clone with an earlier release's filter, hooks and sealed blobs, from kept samples of what it wrote."""

import shlex
import shutil
import sys

import pytest

from tests.tovio.gitfilter.everyday import follow_advice, refused, shell
from tests.tovio.test_formats import SAMPLES, sample  # noqa: F401

pytestmark = pytest.mark.slow

PLACES = {
    "attributes": ["info/attributes"],
    "config": ["config"],
    "tovio-check": ["tovio-check"],
    "prepare-commit-msg": ["hooks/prepare-commit-msg", "hooks/pre-applypatch"],
}


@pytest.fixture
def old(sample, request):  # noqa: F811
    setup = SAMPLES / getattr(request, "param", "setup-v1")
    sample._sign_as("Ada"), sample.git("merge", "-q", "agent/a")
    for name, places in PLACES.items():
        for place in places:
            with (path := sample.path / ".git" / place).open("a") as file:
                file.write((setup / name).read_text().replace("PYTHON", shlex.quote(sys.executable)))
            path.chmod(0o755)
    shutil.rmtree(sample.path / "secrets"), sample.git("restore", ".")
    return sample


@pytest.mark.parametrize("old", ["setup-v1", "setup-v2"], indirect=True)
def test_its_filter_and_hooks_work_with_no_step_at_all(old):
    assert (old.path / "secrets/key").read_text() == "sealed\n" and old.git("status", "--porcelain") == ""
    old.commit({"secrets/key": "changed\n"})
    assert old.blob("main:secrets/key").startswith(b"tovio-sealed-v2 ") and "-sealed\n+changed" in old.git("show")
    follow_advice(old, shell(old, "echo x >x && git add x && git mv x secrets && git commit -m m"))
    assert "tovio unseal" in refused(old, "mv secrets config && git add -A && git commit -m m")


def test_the_next_init_stages_the_line_and_the_resealed_files(old):
    old.publish()
    assert "run `tovio init`" in old.tovio("sync")["warning"]
    assert old.tovio("init")["sealed"] == ["secrets/key"]
    assert old.git("status", "--porcelain") == "A  .gitattributes\nM  secrets/key"
    old.git("commit", "-qm", "Upgrade")
    assert old.blob("main:secrets/key") == (SAMPLES / "sealed-v2").read_bytes()
    assert "note" not in old.tovio("init") and (old.path / "secrets/key").read_text() == "sealed\n"
    assert "failed to encode" in refused(old.clone("bob"), "git add -A && echo x >secrets/key && git add -A")


def test_uninstall_takes_its_hooks_out(old):
    old.tovio("policy", "remove", "secrets"), old.tovio("uninstall")
    assert not [path for path in old.path.glob(".git/hooks/*") if path.suffix != ".sample"]


def test_init_names_a_nested_line_that_would_let_plaintext_in(old):
    old.tovio("policy", "add", "keys", "--path", "config/keys/**"), old.git("reset", "-q", "--hard")
    (
        (old.path / "config").mkdir(),
        (old.path / "config/.gitattributes").write_text("*.pem working-tree-encoding=UTF-8\n"),
    )
    old.git("add", "config")
    assert "`config/.gitattributes` sets `working-tree-encoding`" in old.refusal("init")["cause"]
    old.git("rm", "-qrf", "config"), old.tovio("init"), old.git("commit", "-qm", "Upgrade")
    assert "failed to encode" in refused(old.clone("bob"), "mkdir -p config/keys; echo x >config/keys/a.pem; git add .")
