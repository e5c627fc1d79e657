"""A running instance: `lifecycle` starts it, keeps it on the newest config that can be served, and stops it."""
