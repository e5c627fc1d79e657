import pytest

from tests.sovrium.assistant import Desk


@pytest.fixture(scope="session")
def desk(tmp_path_factory):
    with Desk(tmp_path_factory.mktemp("reading") / "my café") as desk:
        yield desk
