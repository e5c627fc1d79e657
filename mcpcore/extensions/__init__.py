"""Extensions of MCP: the class that users write their own with, and tasks.

An extension adds methods to a server's table and runs them on the engine. It must not know the transports.
"""

from .extension import Extension, Method
from .tasks import Tasks, start_task

__all__ = ["Extension", "Method", "Tasks", "start_task"]
