"""What each of an agent's tools does. Nothing here acts without the call's `AgentPermit`.

Nothing here prints, knows of MCP messages, or uses a human's keys.
"""
