"""A checker that judges any stdio MCP server from outside: `python -m conformance -- COMMAND...`.

`driver` talks to the server and records a transcript, and `checks` judges that transcript. The checker imports only the
standard library, so that it cannot share a mistake with the servers that it judges. `everything` and
`everything_client` are the exception: they are the server and the client on `mcpcore` that the official suite tests.
"""
