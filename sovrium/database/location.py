"""Where the database is, as DATABASE_URL says, and reading it there."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from sovrium.database import sqlite
from sovrium.database.dialect import Database, DatabaseError
from sovrium.project import Project


@dataclass(frozen=True)
class Location:
    address: str = field(repr=False)  # an absolute path, `:memory:`, or a URL that may hold a password

    @property
    def is_postgres(self) -> bool:
        return self.address.startswith(("postgres://", "postgresql://"))

    @property
    def is_new(self) -> bool:
        return not self.is_postgres and (self.address == sqlite.MEMORY or not os.path.exists(self.address))

    def read(self) -> AbstractContextManager[Database]:
        """Open it read-only. Nothing is created: a database that is not there yet reads as an empty one."""
        if not self.is_postgres:
            return sqlite.read(sqlite.MEMORY if self.is_new else self.address)
        try:
            from sovrium.database import postgres
        except ImportError:
            raise DatabaseError(
                "DATABASE_URL names PostgreSQL, which needs the `postgres` extra: pip install 'psycopg[binary]'"
            ) from None
        return postgres.read(self.address)


def locate(project: Project) -> Location:
    url = project.environ.get("DATABASE_URL")
    if not url:
        return Location(os.path.realpath(os.path.join(project.data_directory, "database.db")))
    if url == sqlite.MEMORY or Location(url).is_postgres:
        return Location(url)
    for scheme in ("sqlite://", "sqlite:", "file:"):
        if url.startswith(scheme) and (path := url.removeprefix(scheme)):
            return Location(path if path == sqlite.MEMORY else os.path.realpath(path))
    raise DatabaseError("DATABASE_URL must be `sqlite:PATH`, `file:PATH`, `:memory:` or a `postgresql://` URL.")
