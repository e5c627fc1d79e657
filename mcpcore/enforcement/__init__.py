"""Decides who may touch what, and does nothing else.

Facts go in, and a `Permit` or a `Denied` comes out. This package does no I/O and no cryptography, and it knows nothing
of MCP. The time, and the function that follows symbolic links, are facts that its caller passes in.
"""

from mcpcore.enforcement.denial import Denied
from mcpcore.enforcement.paths import fold, fold_case, fold_name, normalize

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mcpcore.enforcement.globs import MAX_GLOBS, InvalidGlob, Prohibition, Scope, split_glob
    from mcpcore.enforcement.grant import Grant
    from mcpcore.enforcement.permit import Access, Permit, admit
else:

    def __getattr__(name):
        """Loads the rest on first use, so that a program that only confines paths starts sooner."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from mcpcore.enforcement import globs, grant, permit

        return globals().setdefault(name, (vars(globs) | vars(grant) | vars(permit))[name])


__all__ = [
    "MAX_GLOBS",
    "Access",
    "Denied",
    "Grant",
    "InvalidGlob",
    "Permit",
    "Prohibition",
    "Scope",
    "admit",
    "fold",
    "fold_case",
    "fold_name",
    "normalize",
    "split_glob",
]
