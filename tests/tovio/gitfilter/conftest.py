import contextlib
import shutil

import pytest

from tests.tovio.gitfilter.everyday import SECRET
from tests.tovio.project import Project


@pytest.fixture(scope="session")
def published(initialised, tmp_path_factory):
    """A folder with a project that has pushed one protected file, for each test to copy."""
    folder = shutil.copytree(initialised, tmp_path_factory.mktemp("published"), dirs_exist_ok=True)
    with contextlib.ExitStack() as closing:
        project = Project(folder / "shop", folder / "home", closing)
        project.publish(), project.git("remote", "set-url", "origin", "../remote.git")
        project.tovio("policy", "add", "secrets", "--path", "secrets/**")
        project.commit({"secrets/db.env": SECRET}), project.git("push", "-q")
    return folder


@pytest.fixture
def vault(blank, published, tmp_path):
    shutil.copytree(published, tmp_path, dirs_exist_ok=True)
    blank.git("update-index", "--refresh")
    return blank
