"""What an author registers and returns: tools, resources, prompts, their results, and the catalog that holds them.

A feature binds arguments and turns a value into a result. It knows nothing of sessions, threads or transports.
"""
