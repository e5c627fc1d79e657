import pytest

from tests.sovrium.editing.workbench import Folder, Session


@pytest.fixture(scope="session")
def long_session(tmp_path_factory):
    with Session(Folder(tmp_path_factory.mktemp("editing") / "café shop")) as session:
        session.initialize()
        yield session


@pytest.fixture
def session(long_session):
    """Every call sees the disk as it is, so one server can serve all tests, each on a fresh project."""
    long_session.folder.reset()
    return long_session


@pytest.fixture
def folder(session):
    return session.folder
