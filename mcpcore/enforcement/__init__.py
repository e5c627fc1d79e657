"""Decides who may touch what, and does nothing else: no I/O, no clock, no cryptography.

Facts go in; a `Permit` or a `Denied` comes out.
"""

from mcpcore.enforcement.denial import Denied
from mcpcore.enforcement.globs import MAX_GLOBS, InvalidGlob, Prohibition, Scope
from mcpcore.enforcement.grant import Grant
from mcpcore.enforcement.paths import fold, normalize
from mcpcore.enforcement.permit import Access, Permit, admit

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
    "normalize",
]
