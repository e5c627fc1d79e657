import pytest

SOURCES = """
--- src/shop/__init__.py
from . import tax
from .cart import Cart as Basket
from .prices import *
--- src/shop/prices.py
RATE = 2

def rounded(amount): ...

def total(items):
    def rounded(amount): ...
    return rounded(sum(items) * RATE)

def join(): ...
--- src/shop/compat.py
try:
    from itertools import batched
    NATIVE = True
except ImportError:
    def batched():
        if True:
            local = 1

def either(): batched()
--- src/shop/tax.py
def total(): ...
--- src/shop/cart.py
from typing import Generic, Optional, Protocol

class Priced(Protocol):
    def price(self): ...

class Item:
    def price(self): ...
    def weigh(self): ...

class Base:
    def __init__(self): ...
    def save(self): ...
    def flush(self):
        self.save()

class Cart(Base, Generic[T]):
    limit = 5
    items: list[Item]

    class Error(Exception): ...

    def fill(self):
        self.first = Item()

    @property
    def best(self) -> "Optional[Item]": ...

    def save(self):
        super().save()

    async def weight(self):
        return [item.weigh() for item in self.items]

class Trolley(Cart):
    def __init__(self):
        super().__init__()

class Failure(Exception):
    def __init__(self):
        super().__init__()
--- src/shop/usage.py
import os.path
import shop.prices
import shop.tax as duty
from shop import Basket, rounded as neat, tax
from shop.cart import Item, Priced
from elsewhere import join

def dotted(): shop.prices.total([])
def aliased(): duty.total()
def submodule(): tax.total()
def starred(): neat(1)
def passed(): map(neat, [])
def shadowed(neat): neat(1)
def standard(): os.path.join("a")
def unseen(): join()
def made(): return Basket()
def by_result(): made().fill()
def by_field(cart: Basket | None): cart.first.weigh()
def by_property(cart: Basket): cart.best.weigh()
def by_protocol(thing: Priced): thing.price()
def by_name(thing): thing.weigh()
def of_a_string(text: str): text.weigh()

@neat
def decorated(): ...
--- src/shop/broken.py
from shop.prices import total

def before(): total()

half = = 1

class After:
    def method(self): ...
--- tests/conftest.py
import pytest
from shop import Basket

@pytest.fixture
def filled():
    Basket().fill()
--- tests/test_cart.py
from shop import tax

def check(): tax.total()
def test_directly(): tax.total()
def test_fixture(filled): ...

class TestTax:
    def test_by_way_of_a_check(self): check()
--- src/shop/probe.py
from shop import tax

def test_connection(): tax.total()
"""
USAGE = "src/shop/usage.py#"


def test_definitions(code):
    assert code.outline("src/shop/compat.py") == ["variable NATIVE", "function batched", "function either"]
    assert code.outline("src/shop/prices.py") == [
        *["variable RATE", "function rounded", "function total", "function total.rounded", "function join"]
    ]
    assert code.outline("src/shop/cart.py") == [
        *["interface Priced", "method Priced.price", "class Item", "method Item.price", "method Item.weigh"],
        *["class Base", "constructor Base.__init__", "method Base.save", "method Base.flush", "class Cart"],
        *["variable Cart.limit", "variable Cart.items", "class Cart.Error", "method Cart.fill", "property Cart.best"],
        *["method Cart.save", "method Cart.weight"],
        *["class Trolley", "constructor Trolley.__init__", "class Failure", "constructor Failure.__init__"],
    ]


@pytest.mark.parametrize(
    ("target", "callers"),
    [
        ("prices.py#total.rounded", "prices.py#total"),
        ("prices.py#rounded", "starred passed decorated"),
        ("prices.py#total", "dotted broken.py#before"),
        ("prices.py#RATE", "prices.py#total"),
        ("prices.py#join", "unseen?"),
        ("compat.py#batched", "compat.py#either?"),
        ("cart.py#Cart.best", "by_property"),
        ("cart.py#Item.weigh", "cart.py#Cart.weight by_field by_property by_name?"),
        ("cart.py#Item.price", "by_protocol?"),
        ("cart.py#Base.save", "cart.py#Base.flush cart.py#Cart.save"),
        ("cart.py#Cart.save", "cart.py#Base.flush?"),
    ],
)
def test_callers(code, target, callers):
    expected = {f"src/shop/{caller}" if "#" in caller else USAGE + caller for caller in callers.split()}
    assert code.callers(f"src/shop/{target}") == expected


def test_modules_of_one_package_are_told_apart(code):
    assert {USAGE + "aliased", USAGE + "submodule"} <= code.callers("src/shop/tax.py#total")


def test_a_constructor_runs_where_an_heir_is_called(code):
    assert code.callers("src/shop/cart.py#Base.__init__") == {
        USAGE + "made",
        "tests/conftest.py#filled",
        "src/shop/cart.py#Trolley.__init__",
    }


def test_a_result_has_the_type_of_what_was_returned(code):
    assert USAGE + "by_result" in code.callers("src/shop/cart.py#Cart.fill")


def test_supertypes(code):
    assert code.supertypes("src/shop/cart.py#Cart") == {"src/shop/cart.py#Base"}
    assert code.supertypes("src/shop/cart.py#Base") == set()


def test_tests(code):
    assert code.tests("src/shop/tax.py#total") == {
        "tests/test_cart.py#test_directly",
        "tests/test_cart.py#TestTax.test_by_way_of_a_check",
    }
    assert code.tests("src/shop/cart.py#Cart.fill") == {"tests/test_cart.py#test_fixture?"}


def test_a_file_with_syntax_errors_gives_the_rest(code):
    assert {"function before", "class After", "method After.method"} <= set(code.outline("src/shop/broken.py"))
