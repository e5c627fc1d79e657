"""The options of each kind of feature, and what a catalog holds for the engine. Only type checkers load this."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypedDict

from ..enforcement import Access
from ..protocol.request import Request

Schema = dict[str, Any]


class Options(TypedDict, total=False):
    """The options that tools, resources and prompts share. `Tool` explains them."""

    title: str | None
    description: str | None
    input_schema: Schema | None
    needs: Access | None
    visible: Callable[[Any], bool] | None
    icons: Sequence[object] | None
    meta: dict[str, Any] | None


class ToolOptions(Options, total=False):
    """The options of a tool. `Tool` explains them."""

    read_only: bool | None
    destructive: bool | None
    idempotent: bool | None
    open_world: bool | None
    annotations: object
    replay: bool
    task: bool | Literal["required", "deferred"]
    concurrent: bool | None
    timeout: float | None
    scopes: Collection[str] | None
    output_schema: Schema | None


class PromptOptions(Options, total=False):
    """The options of a prompt. `Prompt` explains them."""

    complete: Mapping[str, Iterable[str] | Callable[[str, dict[str, str]], Iterable[str]]] | None


class ResourceOptions(PromptOptions, total=False):
    """The options of a resource. `Resource` explains them."""

    name: str | None
    mime_type: str | None
    annotations: object


class Around(Protocol):
    """The server's `around` hooks, which the engine builds and runs."""

    holds_lock: bool

    def run(self, handler: Any, session: Any, request: Request) -> Any: ...
    async def run_async(self, work: Any, session: Any, request: Request) -> Any: ...


class Lifespan(Protocol):
    """The server's lifespan, which the engine builds and enters."""

    def enter(self, loop: Any) -> tuple[Any, Callable[[], None]]: ...


class Subscriber(Protocol):
    """A client's standing wish to hear of changes."""

    def list_changed(self, name: str) -> None: ...
    def resource_updated(self, uri: str) -> None: ...
    def end(self) -> None: ...
    def cancel(self) -> None: ...
