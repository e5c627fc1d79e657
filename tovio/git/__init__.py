"""A git repository: running git, its objects, refs and trees, and diffs and merges of lines.

Nothing here knows of tokens, lanes or keys.
"""
