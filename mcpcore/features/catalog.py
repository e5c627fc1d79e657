"""What a server is, apart from how it is served: its identity, its three tables of features, and its hooks."""

from __future__ import annotations

import os
from collections import UserDict
from functools import cached_property

from jsonrpc_stdio import INVALID_PARAMS, RpcError

from ..schema.signature import is_async
from .feature import Declaration

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..enforcement import Grant, Permit
    from ..protocol.request import Request, ServerInfo
    from .feature import Feature
    from .interfaces import Around, Lifespan, Subscriber


class Catalog:
    """What the engine and the transports know of a server. `Server` explains the options."""

    def __init__(
        self,
        info: ServerInfo,
        methods: dict[str, Any],
        *,
        instructions: str | None,
        guard: Callable[[Any], Grant | Permit | None] | None,
        resolve_paths: bool,
        around: Around | None,
        lifespan: Lifespan | None,
        concurrent: bool,
        notifies: bool,
        page_size: int,
        secret: str | bytes | None,
        enable_tasks: Callable[[Catalog], None],
    ) -> None:
        if secret is not None and len(secret) < 32:
            raise ValueError("a secret has at least 32 characters")
        if page_size < 1:
            raise ValueError("page_size is at least 1")
        for option, hook in (("guard", guard), ("meta", info.meta)):
            if hook and is_async(hook):
                raise TypeError(f"`{option}` cannot be async: await what it needs in an async `around` instead")
        self.info = info
        self.methods = methods  # by name, for each session of this server
        self.extensions: dict[str, tuple[dict[str, Any], bool]] = {}  # the settings, and whether it is modern only
        self.enable_tasks = enable_tasks
        self.instructions = instructions
        self.guard = None
        if guard is not None:
            from .guard import Guard

            self.guard = Guard(guard, resolve_paths)
        self.around = around
        self.lifespan = lifespan
        self.concurrent = concurrent
        self.notifies = notifies
        self.page_size = page_size
        self.shares_secret = secret is not None
        self.secret = secret.encode() if isinstance(secret, str) else secret or os.urandom(32)
        self.subscriptions: set[Subscriber] = set()
        self.tools = Table(self, "tool")
        self.resources = Table(self, "resource")
        self.prompts = Table(self, "prompt")

    def capabilities(self) -> dict[str, Any]:
        changes = {"listChanged": self.notifies}
        offered: dict[str, Any] = {"tools": changes}
        if self.resources or self.notifies:
            offered |= {"resources": changes | {"subscribe": self.notifies}, "completions": {}}
        if self.prompts or self.notifies:
            offered |= {"prompts": changes, "completions": {}}
        if self.notifies or self.tools.takes_context or self.resources.takes_context or self.prompts.takes_context:
            offered["logging"] = {}
        return offered

    def has_async(self) -> bool:
        return any(feature.signature.may_await for feature in self._features())

    def uses_threads(self) -> bool:
        return self.concurrent or self.notifies or any(it.concurrent or not it.is_plain for it in self._features())

    def _features(self) -> list[Feature]:
        return [*self.tools.features.values(), *self.resources.features.values(), *self.prompts.features.values()]

    def check(self, noun: str, label: str, feature: Feature) -> None:
        """Raises if the feature does not go with the server's options."""
        feature.check_guard(label, self.guard is not None)
        if getattr(feature, "task", False):
            self.enable_tasks(self)
        if self.around and self.around.holds_lock and feature.signature.may_await:
            raise TypeError(
                f"{label} is async, and a lock that `around` held across an `await` would never be freed. "
                "If it holds no lock, give `around` a parameter for the call"
            )
        concurrent = self.concurrent if feature.concurrent is None else feature.concurrent
        if concurrent not in (True, False):
            raise TypeError(f"{label}: `concurrent` is True or False, not a number of threads")
        if feature.timeout and not (concurrent or feature.signature.is_async):
            raise TypeError(f"{label} would run in order, where nothing can stop it: `timeout` needs `concurrent=True`")
        for method, hint in self.info.cache_hints.items():
            is_personal = feature.visible or (self.guard and (method == "resources/read" or feature.lists_files))
            if is_personal and hint["cacheScope"] == "public" and method.startswith(noun):
                raise ValueError(f"{label} is not the same for every caller, so {method} cannot be cached as public")


class Table(UserDict[str, "Any"]):
    """A dict that wraps the functions put into it, and tells listening clients when it changes."""

    def __init__(self, catalog: Catalog, noun: str) -> None:
        super().__init__()
        self._catalog = catalog
        self._noun = noun
        self.features: dict[str, Any] = {}  # the same entries, as the engine sees them
        self.takes_context = False  # and so may log

    @cached_property
    def _kind(self) -> Any:
        """`Tool`, `Resource` or `Prompt`, whose module loads with the table's first entry."""
        if self._noun == "tool":
            from .tool import Tool

            return Tool
        if self._noun == "resource":
            from .resource import Resource

            return Resource
        from .prompt import Prompt

        return Prompt

    def __setitem__(self, key: str, entry: Declaration | Callable[..., Any]) -> None:
        kind = self._kind
        declaration = entry if isinstance(entry, Declaration) else kind(entry)
        label = f"{self._noun} {key!r}"
        if not isinstance(declaration, kind):
            raise TypeError(f"{label} is a {type(declaration).__name__}, not a {kind.__name__}")
        feature = declaration._feature
        self._catalog.check(self._noun, label, feature)
        feature.check_key(key)
        self.data[key], self.features[key] = declaration, feature
        self.takes_context |= feature.parameters.context is not None
        self._announce()

    def __delitem__(self, key: str) -> None:
        del self.data[key], self.features[key]
        self._announce()

    def __ior__(self, entries: Any) -> Table:  # type: ignore[override, misc]
        self.update(entries)
        return self

    def copy(self) -> Any:
        return self.data.copy()

    def decorate(self, key: str | Callable[..., Any] | None, options: dict[str, Any]) -> Callable[..., Any]:
        """The work of a decorator that can be written with arguments or without."""

        def add(function: Callable[..., Any]) -> Callable[..., Any]:
            declaration = self._kind(function, **options)
            usual_name = getattr(function, "__name__", None) or declaration._feature.signature.name.split(".")[-1]
            name = key if isinstance(key, str) else usual_name
            if name in self.data:
                raise ValueError(f"there is already a {self._noun} {name!r}")
            self[name] = declaration
            return function

        return add(key) if callable(key) else add

    def visible_to(self, principal: object) -> dict[str, Any]:
        features = self.features.copy()  # another thread may change the table
        return {key: each for key, each in features.items() if each.visible is None or each.is_visible(principal)}

    def find(self, name: str, request: Request) -> Any:
        """What is hidden from a caller is as unknown as what does not exist."""
        feature = self.features.get(name)
        if feature is None or (feature.visible is not None and not feature.is_visible(request.principal)):
            raise RpcError(INVALID_PARAMS, f"Unknown {self._noun}: {name}")
        return feature

    def _announce(self) -> None:
        for subscription in self._catalog.subscriptions.copy():
            subscription.list_changed(f"{self._noun}s")
