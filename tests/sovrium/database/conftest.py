import os
import uuid

import pytest

from tests.sovrium.database.databases import Ours, UpstreamPostgres, UpstreamSQLite


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of a database of this test process's own, and a connection to it."""
    server = os.environ.get("SOVRIUM_TEST_POSTGRES")
    if not server:
        pytest.skip("needs a PostgreSQL server in SOVRIUM_TEST_POSTGRES, as .ci/postgres starts one")
    import psycopg

    name = f"sovrium_{uuid.uuid4().hex}"
    url = f"{server.rpartition('/')[0]}/{name}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(url, autocommit=True) as connection:
            yield url, connection
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def ours(tmp_path):
    return Ours(tmp_path / "our data #1?.db")


@pytest.fixture
def upstream_sqlite(tmp_path):
    return UpstreamSQLite(tmp_path / "upstream.db")


@pytest.fixture
def postgres(postgres_server):
    return UpstreamPostgres(*postgres_server)


@pytest.fixture(params=["ours", "upstream_sqlite", "postgres"])
def db(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["upstream_sqlite", "postgres"])
def upstream(request):
    return request.getfixturevalue(request.param)
