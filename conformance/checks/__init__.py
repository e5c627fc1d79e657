"""The checks, by topic. Each one reads the record of an era; none does I/O or knows the driver.

A rule is a MUST only where the specification says so, in words or in its schema. What it describes without such a word
is a SHOULD, and so is whatever follows a line that a client must not send.
"""

from conformance.checks import features, handshake, notifications, stateless, tools, wire

CHECKS = [check for topic in (wire, handshake, stateless, tools, features, notifications) for check in topic.checks]
