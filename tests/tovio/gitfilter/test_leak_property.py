"""Two humans with everyday git, and an agent: no protected line reaches the host unless someone unsealed it.

Every step ends as a hurried person would end it, with a commit and a push, whatever was refused on the way.
"""

import contextlib
import itertools
import json
import re
import shutil

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from tests.tovio.gitfilter.everyday import has_configured_hooks, on_host, shell
from tests.tovio.project import Project

people = st.sampled_from(["ada", "bob"])
names = st.sampled_from(["db.env", "new.env", "deep/key"])
PULLS = "git pull --no-rebase --no-edit", "git pull --no-rebase --no-edit origin main", "git pull --rebase"
START_AFRESH = "git rebase --abort; git am --abort; git reset --hard; git clean -fd; git switch main"


class Team(RuleBasedStateMachine):
    def __init__(self, template, folder, tally):
        super().__init__()
        shutil.copytree(template, folder, symlinks=True)
        self.closing, self.remote, self.tally = contextlib.ExitStack(), folder / "remote.git", tally
        self.clones = {"ada": Project(folder / "shop", folder / "home", self.closing)}
        self.clones["ada"].git("remote", "set-url", "origin", "../remote.git")
        self.set_up, self.unsealed, self.numbers = {"ada"}, set(), itertools.count(1)

    def teardown(self):
        self.closing.close()

    def marker(self):
        return f"marker-{next(self.numbers):04}"

    def does(self, who, command):
        clone = self.clones[who]
        done = shell(clone, f"{command}; git commit -m Work")
        self.tally["refused"] += b"tovio:" in done.stderr or b"failed to encode" in done.stderr
        shell(clone, f"git push origin HEAD:main || {{ {START_AFRESH}; {PULLS[1]} && git push; }}; {START_AFRESH}")

    def folder(self, who, is_late):
        """The later policy's folder holds secrets for whoever has been told of it, by the branch that they are on."""
        return (
            "late" if is_late and "`late/**`" in (self.clones[who].path / ".gitattributes").read_text() else "secrets"
        )

    @initialize(runs_init=st.booleans())
    def first_clone(self, runs_init):
        self.bob_clones_again(runs_init)

    @rule(runs_init=st.booleans())
    def bob_clones_again(self, runs_init):
        shutil.rmtree(self.remote.with_name("bob"), ignore_errors=True)
        self.clones["bob"] = self.clones["ada"].clone("bob", source=self.remote)
        self.set_up.discard("bob")
        if runs_init:
            self.runs_init("bob")

    @rule(who=people)
    def runs_init(self, who):
        self.clones[who].tovio("init"), self.set_up.add(who)

    @rule(who=people, name=names, is_late=st.booleans(), how=st.sampled_from([">", ">>"]), stash=st.booleans())
    def writes(self, who, name, is_late, how, stash):
        folder, aside = self.folder(who, is_late), f"git stash -u && {PULLS[0]}; git stash pop;" * stash
        self.does(who, f"mkdir -p {folder}/deep; echo {self.marker()} {how}{folder}/{name}; {aside} git add -A")

    @rule(who=people, command=st.sampled_from(PULLS))
    def pulls(self, who, command):
        self.does(who, command)

    @rule(who=people, is_late=st.booleans())
    def moves_in(self, who, is_late):
        if who in self.set_up:
            folder = self.folder(who, is_late)
            self.does(who, f"mkdir -p {folder}; echo {self.marker()} >in && git add in && git mv -f in {folder}/db.env")

    @rule(who=people, command=st.sampled_from(["mv", "git mv", "cp -r"]), on_purpose=st.booleans())
    def moves_out(self, who, command, on_purpose):
        clone, place = self.clones[who], f"out{next(self.numbers)}"
        # An old git whose hooks were displaced runs nothing of ours on a path outside every policy.
        if who in self.set_up and (has_configured_hooks(clone) or shell(clone, "git config core.hooksPath").returncode):
            shell(clone, f"{command} secrets {place}")
            if on_purpose and clone.run("unseal", place)[0] == 0:
                self.unsealed.update(re.findall(rb"marker-\d+", shell(clone, f"grep -rh . {place}").stdout))
            self.does(who, "git add -A")

    @rule(
        command=st.sampled_from(
            ["git cherry-pick old", "git rebase main old", "git format-patch -1 --stdout old | git am"]
        )
    )
    def takes_a_commit_from_before_the_policy(self, command):
        self.does("ada", command)

    @rule(who=people, command=st.sampled_from(["core.hooksPath .husky/_", "--unset core.hooksPath"]))
    def changes_hooks(self, who, command):
        shell(self.clones[who], f"git config {command}")

    @rule(who=people, is_new=st.booleans(), is_local=st.booleans())
    def changes_a_policy(self, who, is_new, is_local):
        words = ["add", "late", "--path", "late/**"] if is_new else ["rotate", "secrets"]
        self.clones[who].run("policy", *words, *["--local"] * is_local), self.does(who, "true")

    @rule(who=people)
    def syncs(self, who):
        self.clones[who].run("sync", "--drop-clashes")

    @rule(name=names)
    def an_agent_writes(self, name):
        ada, lane = self.clones["ada"], f"a{next(self.numbers)}"
        agent = ada.hire(lane, "**", grant="secrets")
        agent.commit({f"secrets/{lane}/{name}": self.marker()}, reasoning_summary=self.marker())
        ada.run("land", lane), self.does("ada", f"git push origin agent/{lane}")

    @invariant()
    def the_host_has_no_secret_and_every_key(self):
        ada = self.clones["ada"]
        stored = on_host(ada)
        assert set(re.findall(rb"marker-\d+", stored.replace(b"\0", b""))) <= self.unsealed
        keys = json.loads(ada.git("--git-dir", self.remote, "show", "tovio/trust:trust.json"))["keys"]
        used = set(re.findall(r"tovio-sealed-v2 \S+ (\w+)", stored.decode(errors="replace")))
        assert used <= keys.keys()
        self.tally["most sealed"] = max(self.tally["most sealed"], stored.count(b"tovio-sealed-end"))


@pytest.mark.slow
def test_no_marker_reaches_the_host_unless_it_was_unsealed(project, tmp_path_factory):
    (
        project.git("switch", "-qc", "old"),
        project.commit({"secrets/old": "marker-9000\n"}),
        project.git("switch", "-q", "main"),
    )
    bob = project.clone("bob", source=project.publish())
    project.tovio("human", "add", bob.tovio("human", "show")["public_key"])
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({"secrets/db.env": "marker-9001\n"}), project.git("push", "-q")
    tally = {"refused": 0, "most sealed": 0}
    run_state_machine_as_test(
        lambda: Team(project.path.parent, tmp_path_factory.mktemp("run") / "copy", tally),
        settings=settings(max_examples=settings().max_examples // 20, stateful_step_count=12, phases=[Phase.generate]),
    )
    assert tally["refused"] and tally["most sealed"] > 1
