"""The driver starts a server, sends it messages and records everything that it writes.

It judges nothing, and must not know which checks will read the transcript.
"""
