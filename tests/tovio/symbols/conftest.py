from contextlib import ExitStack

import pytest

from tests.tovio.project import Project
from tests.tovio.symbols.reader import Reader, files_in


@pytest.fixture(scope="module")
def code(request, tmp_path_factory):
    """A reader of a repository that holds the test module's SOURCES."""
    folder = tmp_path_factory.mktemp("code")
    with ExitStack() as closing:
        project = Project(folder / "code", folder / "home", closing).create(files=files_in(request.module.SOURCES))
        yield Reader(project.hire("reader", "**"))
