"""Changes a project's files without harm. `checks` says whether a write may happen, and `history` takes it back.

It reads the database but never changes it, and knows of a running instance only through the lock file.
"""
