"""The MCP client that Pi uses, and the servers that are configured for it."""
