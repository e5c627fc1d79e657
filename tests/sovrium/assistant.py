"""A project folder, and an assistant that reads it through a real pipe."""

import json
import shutil

import yaml

from sovrium.loading import load, parse
from sovrium.project import Project
from sovrium.validation import validate
from tests.support import ROOT, Pipe

SAMPLE = ROOT / "docs/examples/crm"
EVERYTHING = parse(".yaml", (ROOT / "tests/sovrium/everything.yaml").read_bytes()).value


def changed(document, path, value):
    """A copy with a value set or appended at a dotted path, or removed if it is `...`."""
    step, _, rest = path.partition(".")
    copy = document.copy()
    if isinstance(copy, list):
        step = int(step)
        copy += [None] * (step == len(copy))
    if rest:
        copy[step] = changed(copy[step], rest, value)
    elif value is ...:
        del copy[step]
    else:
        copy[step] = value
    return copy


def fill(folder, files):
    """Leave exactly these files in the folder. What is neither text nor bytes is written as YAML."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else yaml.safe_dump(content, sort_keys=False)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return folder


def files_of(folder):
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in folder.rglob("*.yaml")}


def loaded(text, name="app.yaml", release=""):
    """A config of one file, in this process and with no disk."""
    data = text if isinstance(text, bytes) else text.encode()
    return load(Project(ROOT / "nowhere", {"SOVRIUM_CONFIG_FILE": name, "SOVRIUM_RELEASE": release}), {name: data})


def judge(text, name="app.yaml", release=""):
    return validate(loaded(text, name, release))


class Assistant(Pipe):
    def __init__(self, *arguments, env=None, cwd=ROOT):
        super().__init__("-m", "sovrium", "mcp", *arguments, env={"PYTHONPATH": ROOT, **(env or {})}, cwd=cwd)
        self.initialize()
        self.tools = {tool["name"]: tool for tool in self.request("tools/list")["result"]["tools"]}
        self.prefix = next(iter(self.tools)).removesuffix("read")

    def ask(self, tool, **arguments):
        """The answer, or the refusal."""
        result = self.call(self.prefix + tool, **arguments)
        answer = json.loads(result["content"][0]["text"])
        assert result.get("isError", False) == ("refused" in answer)
        return answer


class Desk(Assistant):
    """One long session whose project each test replaces: every call sees the disk as it is."""

    def __init__(self, folder, env=None):
        self.folder = fill(folder, {"app.yaml": "name: crm"})
        super().__init__("--project", folder, env=env)

    def on(self, files):
        fill(self.folder, files if isinstance(files, dict) else {"app.yaml": files})
        return self

    def only_finding(self):
        verdict = self.ask("validate")
        assert not verdict["valid"]
        (finding,) = verdict["findings"]
        return finding
