import pytest

SOURCES = """
--- go.mod
module example.com/shop
--- shop.go
package shop

func Open() {}
--- cart/cart.go
package cart

const Limit = 5

var first, second int

type Priced interface{ Price() int }

type Boxed interface {
    Priced
    Open()
}

type Base struct{}

type Item struct{}

type Cart[T any] struct {
    *Base
    Items []*Item
}

func New() (*Cart[int], error) { return &Cart[int]{}, nil }

func Total() {}
--- cart/methods.go
package cart

func (b *Base) Save() {}

func (i Item) Price() int { return Limit }

func (i Item) Save() {}

func (c *Cart[T]) Total() {
    Total()
    for _, item := range c.Items {
        item.Save()
    }
}
--- tax/tax.go
package tax

func Total() {}
--- cmd/main.go
package main

import (
    "strings"

    "example.com/shop"
    "example.com/shop/cart"
    duty "example.com/shop/tax"
)

func qualified() { cart.Total(); shop.Open() }

func aliased() { func() { duty.Total() }() }

func standard() { strings.Total() }

func byResult() {
    c, _ := cart.New()
    c.Total()
}

func promoted(c *cart.Cart[int]) { c.Save() }

func literal() { item := &cart.Item{}; item.Save() }

func byInterface(p cart.Priced) { p.Price() }

func shadowed(cart Other) { cart.Total() }
--- cart/broken.go
package cart

func Before() {}

var half = = 1

func After() {}
--- tax/tax_test.go
package tax

import "testing"

func TestTotal(t *testing.T) { t.Run("a", func(t *testing.T) { Total() }) }

func BenchmarkTotal(b *testing.B) { Testify() }

func Testify() { Total() }
"""


def test_definitions(code):
    assert code.outline("cart/cart.go") == [
        *["variable Limit", "variable first", "variable second", "interface Priced", "method Priced.Price"],
        *["interface Boxed", "method Boxed.Open", "struct Base", "struct Item", "struct Cart", "function New"],
        "function Total",
    ]
    assert code.outline("cart/methods.go") == [
        *["method Base.Save", "method Item.Price", "method Item.Save", "method Cart.Total"]
    ]


@pytest.mark.parametrize(
    ("target", "callers"),
    [
        ("shop.go#Open", "qualified"),
        ("cart/cart.go#Total", "qualified cart/methods.go#Cart.Total"),
        ("cart/cart.go#Limit", "cart/methods.go#Item.Price"),
        ("tax/tax.go#Total", "aliased tax/tax_test.go#TestTotal tax/tax_test.go#Testify"),
        ("cart/methods.go#Cart.Total", "byResult shadowed?"),
        ("cart/methods.go#Base.Save", "promoted"),
        ("cart/methods.go#Item.Save", "literal cart/methods.go#Cart.Total"),
        ("cart/methods.go#Item.Price", "byInterface?"),
    ],
)
def test_callers(code, target, callers):
    assert code.callers(target) == {c if "#" in c else f"cmd/main.go#{c}" for c in callers.split()}


def test_what_is_embedded_is_a_supertype(code):
    assert code.supertypes("cart/cart.go#Cart") == {"cart/cart.go#Base"}
    assert code.supertypes("cart/cart.go#Boxed") == {"cart/cart.go#Priced"}


def test_tests(code):
    assert code.tests("tax/tax.go#Total") == {"tax/tax_test.go#TestTotal", "tax/tax_test.go#BenchmarkTotal"}


def test_a_file_with_syntax_errors_gives_the_rest(code):
    assert {"function Before", "function After"} <= set(code.outline("cart/broken.go"))
