"""Checks: commands that a human has named, which run an agent's code without widening its token.

Nothing here knows who is calling. The caller says which files a check may see.
"""
