"""Prints each of the products' dependencies, pinned to the lowest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["tovio"], *extras["postgres"]):
    print(requirement.replace(">=", "=="))
