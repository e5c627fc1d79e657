"""Turns a project's files into one document, and remembers where each value came from. Judges no value."""

from .config import Config, File
from .graph import load, load_name
from .syntax import SUFFIXES, decode, parse
from .tree import MAX_FILE_BYTES, Unreadable

__all__ = ["MAX_FILE_BYTES", "SUFFIXES", "Config", "File", "Unreadable", "decode", "load", "load_name", "parse"]
