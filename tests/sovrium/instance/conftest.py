import pytest

from tests.sovrium.database.conftest import postgres, postgres_server  # noqa: F401 - fixtures
from tests.sovrium.editing.workbench import Folder, Instance, Session


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "café shop")


@pytest.fixture
def watching(folder):
    """An instance under --watch, with three rows in its table."""
    with Instance(folder, "--watch") as instance:
        instance.until()
        folder.sql("INSERT INTO items (title, note) VALUES ('Pen', 'blue'), ('Pen', NULL), ('Ink', NULL)")
        yield instance


@pytest.fixture
def session(folder):
    with Session(folder) as session:
        session.request("ping")  # it names its tools after the app, so it must start before a test breaks the config
        yield session
