"""Agents work on an ordinary git repository, each on its own lane, under a capability token."""
