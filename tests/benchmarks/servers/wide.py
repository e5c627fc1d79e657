"""One function of each kind."""

from dataclasses import dataclass

from small import echo


@dataclass
class Item:
    sku: str
    quantity: int
    price: float


@dataclass
class Order:
    customer: str
    items: list[Item]


ROWS = [{"id": n, "name": f"Customer {n}", "balance": n * 1.25, "active": n % 3 == 0} for n in range(10_000)]


def total(order: Order) -> str:
    """Count what an order holds."""
    return str(sum(item.quantity for item in order.items))


def report() -> dict[str, object]:
    """Give 10,000 rows."""
    return {"rows": ROWS}


def fail() -> str:
    """Raise."""
    raise ValueError("no")


async def later(text: str) -> str:
    """Return the text from a coroutine."""
    return text


def note(name: str) -> str:
    """Read a note."""
    return f"note {name}"


def review(code: str) -> str:
    """Ask for a review."""
    return f"review {code}"


TOOLS, RESOURCES, PROMPTS = [echo, total, report, fail, later], {"notes://by-name/{name}": note}, [review]
