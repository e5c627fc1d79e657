"""Judges any stdio MCP server from outside: `python -m conformance -- COMMAND...`.

An interview talks to the server and judges nothing; the checks then read its record and do no I/O. The runner imports
the standard library alone, so that it cannot share a mistake with the servers that it judges.
"""
