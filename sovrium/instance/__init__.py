"""A running instance. `lifecycle` starts it, keeps it on the newest config that can be served, and stops it.

It changes the database but never a config file. It must not know the tools, so its server is handed to it.
"""
