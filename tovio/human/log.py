"""`tovio log`: a lane's changes, with their provenance and rationale."""

from __future__ import annotations

from itertools import islice

from tovio.aliases import Json
from tovio.human.human import Human
from tovio.human.lanes import find_lane
from tovio.lanes.changes import history
from tovio.lanes.rationale import rationale_for_human


def log(human: Human, name: str, limit: int) -> Json:
    _, tip, _ = find_lane(human, name)
    keyring = human.keyring
    changes = islice(history(human.repo, human.trust, tip), limit)
    return {"changes": [change.summary | {"rationale": rationale_for_human(change, keyring)} for change in changes]}
