"""Turns a project's files into one document, and remembers the file and line that each value came from.

It knows YAML, JSON, TypeScript and `$ref`. It must not know the config format, and so it judges no value.
"""

from .config import Config, File
from .graph import LoadCache, load, load_name
from .syntax import SUFFIXES, decode, parse
from .tree import MAX_FILE_BYTES, Unreadable

__all__ = [
    "MAX_FILE_BYTES",
    "SUFFIXES",
    "Config",
    "File",
    "LoadCache",
    "Unreadable",
    "decode",
    "load",
    "load_name",
    "parse",
]
