"""What keeps protected files sealed under plain git: the filter, the attributes that select it, and the hooks.

It is given a repository, its trust and a keyring. Nothing here knows of agents, lanes or commands.
"""
