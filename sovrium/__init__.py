"""Lets an AI client read, check and safely edit the config of a Sovrium app over MCP.

`tools` shows what the product offers, and `cli` has its commands. It uses only what `mcpcore` exports, and knows
nothing of the protocol's messages.
"""
