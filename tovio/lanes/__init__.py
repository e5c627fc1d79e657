"""Lanes, which are agents' branches: their stages, their signed changes, and how they are merged and verified.

Nothing here knows who is calling, or touches a work tree.
"""
