"""A server's tools, resources or prompts, by name."""

from __future__ import annotations

from collections.abc import MutableMapping

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from .feature import Feature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .request import Request
    from .server import Server


class Table(MutableMapping[str, "Any"]):
    """A dict that wraps the functions put into it, and tells listening clients when it changes."""

    def __init__(self, server: Server, noun: str, kind: Callable[[], type[Feature]]) -> None:
        self._server = server
        self._noun = noun
        self._kind = kind
        self._features: dict[str, Feature] = {}
        self.takes_context = False  # and so may log

    def __setitem__(self, key: str, entry: Feature | Callable[..., Any]) -> None:
        kind = self._kind()
        feature = entry if isinstance(entry, Feature) else kind(entry)
        label = f"{self._noun} {key!r}"
        if not isinstance(feature, kind):
            raise TypeError(f"{label} is a {type(feature).__name__}, not a {kind.__name__}")
        if self._server.guard and feature.needs is None:
            raise TypeError(f"{label} is on a guarded server, so it must declare `needs=Access(...)`")
        if not self._server.guard and (feature.needs or feature.parameters.permit):
            raise TypeError(f"{label} expects a permit, but the server has no `guard` to check it")
        if self._server.around and feature.signature.may_await:
            raise TypeError(f"{label} is async, and a lock that `around` held across an `await` would never be freed")
        feature.check_key(key)
        self._features[key] = feature
        self.takes_context |= feature.parameters.context is not None
        self._announce()

    def __delitem__(self, key: str) -> None:
        del self._features[key]
        self._announce()

    def __getitem__(self, key: str) -> Any:
        return self._features[key]

    def __contains__(self, key: object) -> bool:
        return key in self._features

    def __iter__(self) -> Iterator[str]:
        return iter(self._features)

    def __len__(self) -> int:
        return len(self._features)

    def decorate(self, key: str | Callable[..., Any] | None, options: dict[str, Any]) -> Callable[..., Any]:
        """The work of a decorator that can be written with arguments or without."""

        def add(function: Callable[..., Any]) -> Callable[..., Any]:
            feature = self._kind()(function, **options)
            name = key if isinstance(key, str) else getattr(function, "__name__", feature.signature.name.split(".")[-1])
            if name in self:
                raise ValueError(f"there is already a {self._noun} {name!r}")
            self[name] = feature
            return function

        return add(key) if callable(key) else add

    def visible_to(self, principal: object) -> dict[str, Any]:
        features = self._features.copy()  # another thread may change the table
        return {key: each for key, each in features.items() if each.is_visible(principal)}

    def find(self, name: str, request: Request) -> Any:
        """What is hidden from a caller is as unknown as what does not exist."""
        feature = self._features.get(name)
        if feature is None or not feature.is_visible(request.principal):
            raise RpcError(INVALID_PARAMS, f"Unknown {self._noun}: {name}")
        return feature

    def _announce(self) -> None:
        for subscription in self._server.subscriptions.copy():
            subscription.list_changed(f"{self._noun}s")
