"""Every `with_*.py` is run as `SCRIPT WORKLOAD [PORT [PARSER]]`, and serves that workload on its library."""

import sys

workload = __import__(sys.argv[1])
port = int(sys.argv[2]) if len(sys.argv) > 2 else None


def register(server, **text_only):
    """`text_only` keeps a library from sending a string as structured content too, which the others do not."""
    for function in workload.TOOLS:
        server.tool(**text_only if function.__annotations__["return"] is str else {})(function)
    for uri, function in workload.RESOURCES.items():
        server.resource(uri)(function)
    for function in workload.PROMPTS:
        server.prompt()(function)
    return server


def under_uvicorn(app):
    """As `pip install uvicorn` runs it, on h11, or as `uvicorn[standard]` does, on httptools and uvloop."""
    import uvicorn

    uvicorn.run(
        app, port=port, log_level="error", http=sys.argv[3], loop="asyncio" if sys.argv[3] == "h11" else "uvloop"
    )


def under_gunicorn(app):
    """One worker with threads, as the manual advises."""
    from gunicorn.app.base import BaseApplication

    class Host(BaseApplication):
        def load_config(self):
            for name, value in {"bind": f"127.0.0.1:{port}", "threads": 8, "graceful_timeout": 1}.items():
                self.cfg.set(name, value)

        def load(self):
            return app

    Host().run()
