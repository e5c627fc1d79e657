"""`tovio convention`: guidance that humans publish for agents."""

from __future__ import annotations

from tovio.aliases import Json
from tovio.errors import TovioError
from tovio.human.human import Human
from tovio.trust.registry import check_globs


def add_convention(human: Human, glob: str, text: str) -> Json:
    check_globs([glob])
    with human.editing_trust("Publish a convention") as state:
        state.conventions[glob] = text
    return {"glob": glob, "text": text}


def remove_convention(human: Human, glob: str) -> Json:
    with human.editing_trust("Withdraw a convention") as state:
        if state.conventions.pop(glob, None) is None:
            raise TovioError("not-found", what="convention for", name=glob)
    return {"removed": glob}


def list_conventions(human: Human) -> Json:
    return {"conventions": [{"glob": glob, "text": text} for glob, text in human.trust.state.conventions.items()]}
