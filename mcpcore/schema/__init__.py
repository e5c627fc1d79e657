"""From Python signatures to JSON Schema, and from a client's arguments back to Python values.

Nothing here knows of MCP's messages, or of what the function is registered as.
"""
