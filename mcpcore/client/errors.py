"""What can go wrong on the way to a server's answer. An error that the server itself answers with is an `RpcError`."""


class ClientError(Exception):
    """The base of the client's own errors."""


class ConnectionLost(ClientError, ConnectionError):
    """The server could not be started or reached, or it went away before it answered."""


class Timeout(ClientError, TimeoutError):
    """The server did not answer in time, and the request was cancelled."""


class Cancelled(ClientError):
    """The request was cancelled by `cancel`, or the server cancelled its task."""


class ProtocolError(ClientError):
    """The server sent something that is not MCP, or more than the client reads."""


class HTTPError(ClientError):
    """The server answered with an HTTP error, whose code is `status`."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class SessionExpired(HTTPError):
    """A legacy server no longer knows the session, so it did not act on the request."""


class AuthorizationError(ClientError):
    """The client could not get a token that the server accepts."""
