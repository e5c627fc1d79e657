"""Compares a config's tables with a live database, and migrates it.

`layout` says which SQL tables a config needs, `planner` what it takes to get there, and `migration` does it. It takes
the `tables` of a valid config, and must not know of config files, tools or a running instance.
"""
