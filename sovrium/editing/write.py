"""One proposed write, and the app before and after it. Each is worked out when a check first needs it."""

from functools import cached_property
from typing import Any

from sovrium.editing.target import Target
from sovrium.loading import Config, load
from sovrium.project import Project
from sovrium.runstate import running_instance
from sovrium.validation import Report
from sovrium.workspace import Workspace


class Write(Target):
    def __init__(self, workspace: Workspace, path: str, content: str, expected_sha: str, acknowledged: bool) -> None:
        super().__init__(workspace.project, path)
        self.workspace = workspace
        self.content = content.encode(errors="surrogatepass")  # half a pair then fails as any bad encoding does
        self.expected_sha = expected_sha.strip().lower()
        self.acknowledged = acknowledged

    @cached_property
    def before(self) -> Config:
        return self.workspace.load()

    @cached_property
    def after(self) -> Config:
        return self.workspace.load({self.name: self.content})

    @cached_property
    def report(self) -> Report:
        return self.workspace.validate(self.after)

    @cached_property
    def instance(self) -> dict[str, Any] | None:
        return running_instance(self.project)

    @property
    def is_included(self) -> bool:
        """Whether the file is a part of the app once written."""
        return any(
            self.project.respell(file.name) == self.name for file in self.after.files if file.data == self.content
        )

    def alone(self) -> Config:
        """The file as if it were the root, for one that nothing includes yet."""
        environ = {**self.project.environ, "SOVRIUM_CONFIG_FILE": self.path}
        return load(Project(self.project.directory, environ), {self.name: self.content})
