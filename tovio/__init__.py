"""TOVIO lets agents work on an ordinary git repository, each on its own branch and under a capability token.

It has three entrances: `cli` for humans, `server` for agents, and `drivers` for git. They call `human`, `symbols` and
`agent`, which stand on `checks`, `syntax`, `gitfilter`, `lanes`, `trust` and `git`, in that order. Imports point only
down that list.
"""
