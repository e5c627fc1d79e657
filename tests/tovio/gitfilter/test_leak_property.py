"""Two humans with everyday git, and an agent: no protected line reaches the host unless someone unsealed it.

Every step ends as a hurried person would end it, with a commit and a push, whatever was refused on the way. A game
takes every kind of step, in a random order and with random arguments, so that even a short run tries each.
"""

import contextlib
import itertools
import json
import random
import re
import shutil

import pytest
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st

from tests.tovio.gitfilter.everyday import has_configured_hooks, on_host, shell
from tests.tovio.project import Project

PEOPLE, NAMES, EITHER = ("ada", "bob"), ("db.env", "new.env", "deep/key"), (False, True)
PULLS = "git pull --no-rebase --no-edit", "git pull --no-rebase --no-edit origin main", "git pull --rebase"
PICKS = "git cherry-pick old", "git rebase main old", "git format-patch -1 --stdout old | git am"
PICKS += ("git checkout old -- secrets/old",)
START_AFRESH = "git rebase --abort; git am --abort; git reset --hard; git clean -fd; git switch main"


class Team:
    def __init__(self, template, folder, closing):
        shutil.copytree(template, folder, symlinks=True)
        self.remote = folder / "remote.git"
        self.clones = {"ada": Project(folder / "shop", folder / "home", closing)}
        self.clones["ada"].git("remote", "set-url", "origin", "../remote.git")
        self.set_up, self.unsealed, self.numbers = {"ada"}, set(), itertools.count(1)
        self.bob_clones_again(runs_init=True)

    def marker(self):
        return f"marker-{next(self.numbers):04}"

    def does(self, who, command):
        clone = self.clones[who]
        shell(clone, f"{command}; git commit -m Work")
        push = f"git push origin HEAD:main || {{ {START_AFRESH}; {PULLS[1]} && git push; }}; {START_AFRESH}"
        if b"tovio sync" in shell(clone, push).stderr:
            self.the_host_has_no_secret_and_every_key(), self.syncs(who), shell(clone, push)

    def folder(self, who, is_late):
        """The later policy's folder holds secrets for whoever has been told of it, by the branch that they are on."""
        return (
            "late" if is_late and "`late/**`" in (self.clones[who].path / ".gitattributes").read_text() else "secrets"
        )

    def bob_clones_again(self, runs_init):
        shutil.rmtree(self.remote.with_name("bob"), ignore_errors=True)
        self.clones["bob"] = self.clones["ada"].clone("bob", source=self.remote)
        self.set_up.discard("bob")
        if runs_init:
            self.runs_init("bob")
        else:
            self.writes("bob", "new.env", is_late=True, how=">", stash=False)

    def runs_init(self, who):
        self.clones[who].tovio("init"), self.set_up.add(who)

    def writes(self, who, name, is_late, how, stash):
        folder, aside = self.folder(who, is_late), f"git stash -u && {PULLS[0]}; git stash pop;" * stash
        self.does(who, f"mkdir -p {folder}/deep; echo {self.marker()} {how}{folder}/{name}; {aside} git add -A")

    def pulls(self, who, command):
        self.does(who, command)

    def moves_in(self, who, is_late, is_edited):
        if who in self.set_up:
            folder = self.folder(who, is_late)
            staging = f"echo {self.marker()} >in && git add in" + " && echo more >>in" * is_edited
            self.does(who, f"mkdir -p {folder}; {staging} && git mv -f in {folder}/db.env")

    def moves_out(self, who, command, on_purpose):
        clone, place = self.clones[who], f"out{next(self.numbers)}"
        if who in self.set_up:
            shell(clone, f"{command} secrets {place}")
            if on_purpose and clone.run("unseal", place)[0] == 0:
                self.unsealed.update(re.findall(rb"marker-\d+", shell(clone, f"grep -rh . {place}").stdout))
            self.does(who, "git add -A")

    def takes_a_commit_from_before_the_policy(self, command):
        self.does("ada", command)

    def changes_hooks(self, who, command):
        shell(self.clones[who], f"git config {command}"), self.moves_in(who, is_late=False, is_edited=True)
        self.moves_out(who, "mv", on_purpose=False)

    def changes_a_policy(self, who, is_new, is_local):
        words = ["add", "late", "--path", "late/**"] if is_new else ["rotate", "secrets"]
        self.clones[who].run("policy", *words, *["--local"] * is_local), self.does(who, "true")
        self.writes(who, "new.env", is_late=is_new, how=">", stash=False)

    def syncs(self, who):
        self.clones[who].run("sync", "--drop-clashes")

    def an_agent_writes(self, name):
        ada, lane = self.clones["ada"], f"a{next(self.numbers)}"
        agent = ada.hire(lane, "**", grant="secrets")
        agent.commit({f"secrets/{lane}/{name}": self.marker()}, reasoning_summary=self.marker())
        if shell(ada, "git config core.hooksPath").stdout and not has_configured_hooks(ada):
            self.syncs("ada")  # nothing checks her push, so a key that she has held back is hers to send
        ada.run("land", lane), self.does("ada", f"git push origin agent/{lane}")

    def the_host_has_no_secret_and_every_key(self):
        ada = self.clones["ada"]
        stored = on_host(ada)
        assert set(re.findall(rb"marker-\d+", stored.replace(b"\0", b""))) <= self.unsealed
        keys = json.loads(ada.git("--git-dir", self.remote, "show", "tovio/trust:trust.json"))["keys"]
        used = set(re.findall(r"tovio-sealed-v2 \S+ (\w+)", stored.decode(errors="replace")))
        assert used <= keys.keys()


# Each kind of step, with what each of its arguments may be.
STEPS = [
    ("bob_clones_again", [False]),
    ("bob_clones_again", [True]),
    ("runs_init", PEOPLE),
    ("writes", PEOPLE, NAMES, EITHER, [">", ">>"], [False]),
    ("writes", PEOPLE, NAMES, EITHER, [">", ">>"], [True]),
    ("writes", ["bob"], NAMES, [True], [">"], [False]),
    ("pulls", PEOPLE, PULLS),
    ("pulls", ["bob"], PULLS),
    ("moves_in", PEOPLE, EITHER, EITHER),
    ("moves_out", PEOPLE, ["mv", "git mv", "cp -r"], EITHER),
    ("moves_out", ["ada"], ["mv", "cp -r"], [False]),
    ("takes_a_commit_from_before_the_policy", PICKS),
    ("changes_hooks", PEOPLE, ["core.hooksPath .husky/_"]),
    ("changes_hooks", PEOPLE, ["--unset core.hooksPath"]),
    ("changes_a_policy", PEOPLE, [True], EITHER),
    ("changes_a_policy", ["ada"], [False], [True]),
    ("syncs", PEOPLE),
    ("an_agent_writes", NAMES),
]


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

    @settings(max_examples=settings().max_examples // 50, phases=[Phase.generate])
    @given(st.integers())
    def play(seed):
        chance = random.Random(seed)
        with contextlib.ExitStack() as closing:
            team = Team(project.path.parent, tmp_path_factory.mktemp("game") / "copy", closing)
            for name, *choices in chance.sample(STEPS, len(STEPS)):
                arguments = list(map(chance.choice, choices))
                note(f"{name}{arguments}"), getattr(team, name)(*arguments)
                team.the_host_has_no_secret_and_every_key()
            assert on_host(team.clones["ada"]).count(b"tovio-sealed-end") > 1

    play()
