"""Changes a project's files without harm. `editor` is what the write tools do, and `checks` what they refuse.

An `edit` is the app before and after, `impact` what that means for the database, and `history` the way back. It reads
the database but never changes it, and knows of a running instance only through the lock file.
"""
