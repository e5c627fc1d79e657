import contextlib
import shutil

import pytest

from tests.tovio.project import Project


@pytest.fixture(scope="session")
def initialised(tmp_path_factory):
    """A folder with a repository after `tovio init`, and its human's home, for each test to copy."""
    folder = tmp_path_factory.mktemp("initialised")
    with contextlib.ExitStack() as closing:
        Project(folder / "shop", folder / "home", closing).create()
    return folder


@pytest.fixture
def blank(tmp_path):
    """A project that has yet to be created."""
    with contextlib.ExitStack() as closing:
        yield Project(tmp_path / "shop", tmp_path / "home", closing)


@pytest.fixture
def project(blank, initialised, tmp_path):
    shutil.copytree(initialised, tmp_path, dirs_exist_ok=True)
    blank.git("update-index", "--refresh")
    return blank
