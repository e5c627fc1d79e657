"""All version control and cryptography. Nothing here prints, and nothing acts for an agent without its permit.

From the bottom up:

    git            git, objects, loose, repository, database, tree
    trust          keys, identity, trailers, trust, operations, tokens, registry
    lanes          changes, lane, lines, merging, verification
    protection     sealing, rationale, audit, attributes, filtering, hooks, worktree
    an agent       session, permit, paging, content, blending, and a module for each group of tools
    a human        human, installation, agents, governance, syncing, landing, checkout, obliteration

The modules behind the tools load when they are first used, so that a server starts without them.
"""

import sys

__all__ = [
    "committing",
    "conflicts",
    "delegation",
    "diffing",
    "editing",
    "loose",
    "overview",
    "provenance",
    "reading",
    "search",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tovio.core import (
        committing,
        conflicts,
        delegation,
        diffing,
        editing,
        loose,
        overview,
        provenance,
        reading,
        search,
    )
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        __import__(f"{__name__}.{name}")
        return sys.modules[f"{__name__}.{name}"]
