import pytest

from tests.tovio.gitfilter.everyday import SECRET


@pytest.fixture
def vault(project):
    """A project with one protected file, pushed."""
    project.publish()
    project.tovio("policy", "add", "secrets", "--path", "secrets/**")
    project.commit({"secrets/db.env": SECRET})
    project.git("push", "-q")
    return project
