"""MCP's facts: its revisions, one request, and the values that are signed for a client to keep.

Nothing here knows of sessions, or of what a server offers.
"""
