"""MCP over HTTP: whether the environment asks for it, who may use it, and which configs it cannot serve."""

import hmac
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from mcpcore import Server
from sovrium.errors import SovriumError
from sovrium.findings import Finding
from sovrium.loading import Config

ROLES = ("admin", "member", "viewer")
MIN_TOKEN_LENGTH = 32
DEFAULT_PORT = 3000


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    path: str
    tokens: Mapping[str, bytes] = field(repr=False)  # by role

    def role_of(self, token: str) -> str | None:
        given = token.encode(errors="replace")
        return next((role for role, known in self.tokens.items() if hmac.compare_digest(given, known)), None)

    @contextmanager
    def serve(self, server: Server) -> Iterator[tuple[int, str]]:
        """Listen, and give the port and the URL."""
        try:
            listener = server.listen(port=self.port, host=self.host, path=self.path, authenticate=self.role_of)
        except OSError as error:
            advice = "Choose another with --port or --bind."
            raise SovriumError(f"Cannot listen on {self.host}:{self.port}: {error.strerror}. {advice}") from None
        with listener:
            yield listener.port, listener.url


def configure(environ: Mapping[str, str], port: int | None, host: str) -> Endpoint | None:
    """The endpoint that the environment asks for, if any."""
    if environ.get("MCP_ENABLED", "").lower() not in ("1", "true") or environ.get("MCP_TRANSPORT") == "stdio":
        return None
    number = str(port) if port is not None else environ.get("PORT") or str(DEFAULT_PORT)
    if not (number.isdecimal() and int(number) < 2**16):
        raise SovriumError("The port (--port, or else PORT) must be a number from 0 to 65535.")
    path = environ.get("MCP_MOUNT_PATH") or "/mcp"
    if not path.startswith("/"):
        raise SovriumError("MCP_MOUNT_PATH must start with a slash, as /mcp does.")
    return Endpoint(host, int(number), path, _tokens(environ))


def _tokens(environ: Mapping[str, str]) -> dict[str, bytes]:
    variables = {role: f"MCP_TOKEN_{role.upper()}" for role in ROLES}
    tokens = {role: token for role, variable in variables.items() if (token := environ.get(variable, "").strip())}
    if not tokens:
        raise SovriumError(f"MCP_ENABLED needs a bearer token in at least one of {', '.join(variables.values())}.")
    for role, token in tokens.items():
        if len(token) < MIN_TOKEN_LENGTH or not token.isascii():
            raise SovriumError(f"{variables[role]} must have at least {MIN_TOKEN_LENGTH} characters, all ASCII.")
    if len(set(tokens.values())) < len(tokens):
        raise SovriumError("Two of the MCP_TOKEN_ variables are the same. Give each role a token of its own.")
    return {role: token.encode() for role, token in tokens.items()}


def unservable(config: Config) -> list[Finding]:
    """Why a valid config cannot be served over HTTP."""
    findings = [
        Finding(("tables", position, "name"), "A table named 'config' would shadow the MCP config tools. Rename it.")
        for position, table in enumerate(config.tables)
        if table["name"].lower() == "config"
    ]
    if "auth" not in config.document:
        findings.append(
            Finding((), "MCP_ENABLED needs an `auth:` block in the config. Add one, or unset the variable.")
        )
    return [config.locate(finding) for finding in findings]
