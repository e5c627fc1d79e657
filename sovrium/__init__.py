"""A Sovrium project's config, read, judged and edited over MCP."""
