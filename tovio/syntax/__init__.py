"""Parses one source file with tree-sitter, and says what it defines, imports and refers to, or where it is malformed.

Bytes and a language go in, and facts come out. Nothing here knows of any other file, of git or of tokens.
"""
