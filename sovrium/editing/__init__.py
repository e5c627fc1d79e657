"""Changing a project's files without harm: `checks` says whether a write may happen, `history` takes it back."""
