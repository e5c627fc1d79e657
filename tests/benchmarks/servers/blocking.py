"""Two tools that block their thread. On mcpcore, the second has `concurrent=True`."""

import time


def block(seconds: float) -> str:
    """Wait."""
    time.sleep(seconds)
    return "done"


def block_beside(seconds: float) -> str:
    """Wait, while other calls run."""
    return block(seconds)


TOOLS, RESOURCES, PROMPTS = [block, block_beside], {}, []
CONCURRENT = [block_beside]
