"""One proposed edit of one or more files, and the app before and after it. Each is worked out when first needed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from mcpcore.enforcement import fold
from sovrium.editing.config_files import ConfigFiles, parse_error
from sovrium.editing.target import Target
from sovrium.findings import Finding
from sovrium.loading import Config, load
from sovrium.project import Project
from sovrium.runstate import running_instance
from sovrium.validation import Report
from sovrium.workspace import Workspace


class FileEdit(Target):
    """A file with the bytes that it is to have, or None if it is to go."""

    def __init__(self, project: Project, path: str, content: bytes | None, expected_sha: str = "") -> None:
        super().__init__(project, path)
        self.content = content
        self.expected_sha = expected_sha.strip().lower()


class Edit:
    def __init__(self, workspace: Workspace, files: Sequence[FileEdit], acknowledged: bool) -> None:
        self.project = workspace.project
        self.files = files
        self.acknowledged = acknowledged
        self._workspace = workspace

    @cached_property
    def overlay(self) -> dict[str, bytes | None]:
        return {file.name: file.content for file in self.files}

    @cached_property
    def before(self) -> Config:
        return self._workspace.load()

    @cached_property
    def after(self) -> Config:
        return self._workspace.load(self.overlay)

    @cached_property
    def report_before(self) -> Report:
        return self._workspace.validate(self.before)

    @cached_property
    def report(self) -> Report:
        return self._workspace.validate(self.after)

    @cached_property
    def faults_of_loading(self) -> set[Finding]:
        return set(self.after.findings)

    @cached_property
    def config_files(self) -> ConfigFiles:
        return ConfigFiles(self.before, self._workspace.included)

    @cached_property
    def instance(self) -> dict[str, Any] | None:
        return running_instance(self.project)

    @cached_property
    def included(self) -> set[str]:
        """The edited files that are a part of the app afterwards."""
        return self._edited_among(self.after)

    @cached_property
    def touches_app(self) -> bool:
        return bool(self.included or self.unreached or self._edited_among(self.before))

    @cached_property
    def unreached(self) -> set[str]:
        """The edited files that stay behind a file which does not parse, so that their effect on the app is unknown."""
        if not self.after.findings or not self.config_files.unparsed - self.overlay.keys():
            return set()
        return self.overlay.keys() & set(self.config_files.hidden) - self.included

    @cached_property
    def unparsable(self) -> list[Finding]:
        """A finding for each written file that does not parse, as validating would give it if the file is included."""
        of_loading = {finding.file: finding for finding in self.after.findings}
        return [
            of_loading.get(file.name) or error.finding(file.name)
            for file in self.files
            if file.name in of_loading or file.name not in self.included
            if file.content is not None and (error := parse_error(file.name, file.content))
        ]

    @cached_property
    def loose(self) -> list[FileEdit]:
        """The written files that nothing includes afterwards."""
        return [file for file in self.files if file.content is not None and file.name not in self.included]

    @cached_property
    def loose_configs(self) -> list[Config]:
        """Each written file that nothing includes, loaded as if it were the root."""
        environs = ({**self.project.environ, "SOVRIUM_CONFIG_FILE": file.path} for file in self.loose)
        return [load(Project(self.project.directory, environ), self.overlay) for environ in environs]

    @cached_property
    def added_findings(self) -> list[Finding]:
        """The faults that the app would have and does not have now, wherever they stand in their files and lists."""
        if self.report.valid:
            return []
        known = Counter(finding.identity for finding in self.report_before.faults)
        return [finding for finding in self._beyond(known) if not self._is_revealed(finding)]

    def _beyond(self, known: Counter[object]) -> Iterator[Finding]:
        located = (finding if finding.file else self.after.locate(finding) for finding in self.report.faults)
        # Of several that are alike, one in an edited file is the likeliest to be the new one.
        for finding in sorted(located, key=lambda finding: finding.file in self.included):
            known[finding.identity] -= 1
            if known[finding.identity] < 0:
                yield finding

    def _is_revealed(self, finding: Finding) -> bool:
        """Whether a fault may have been there all along, unseen because a file did not parse."""
        unparsed = self.config_files.unparsed
        if unparsed.isdisjoint(self.included) or finding.escapes:
            return False
        if finding.file in self.config_files.included - unparsed:  # a file that was readable
            return finding.file not in self.included and finding not in self.faults_of_loading
        return True

    def _edited_among(self, config: Config) -> set[str]:
        folded = set(map(fold, self.overlay))
        names = (file.name for file in config.files if fold(file.name) in folded)
        return {name if name in self.overlay else self.project.respell(name) for name in names} & self.overlay.keys()
