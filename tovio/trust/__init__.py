"""Who is trusted, and with what: the trust branch, humans' identities, tokens, policies, sealing and the audit log.

Nothing here knows of lanes, work trees or the MCP server.
"""
