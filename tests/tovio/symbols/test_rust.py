import pytest

SOURCES = """
--- Cargo.toml
[package]
name = "corner-shop"
--- src/lib.rs
pub mod cart;
mod prices;
mod usage;
pub use cart::Cart as Basket;
pub use self::prices::*;
--- src/prices.rs
pub const RATE: u32 = 2;

pub fn rounded() {}

pub fn total() -> u32 {
    fn rounded() {}
    rounded();
    RATE
}

pub mod tax {
    pub fn total() { super::rounded() }
}

macro_rules! cents { () => {}; }

#[cfg(test)]
mod tests {
    use super::*;

    fn check() { tax::total() }

    #[test]
    #[should_panic]
    fn adds_up() { assert_eq!(total(), 2, "rounded()"); }

    #[tokio::test]
    async fn taxes() { check() }
}
--- src/cart/mod.rs
mod weight;

pub trait Named {}
pub trait Priced: Named {
    fn price(&self) -> u32;
    fn doubled(&self) -> u32 { self.price() * 2 }
}
pub enum Size { Small }
pub struct Item;
pub struct Cart<'a> { pub items: Vec<Item>, len: usize }

impl<'a> Cart<'a> {
    pub fn new() -> Result<Self, Error> { Self::empty() }
    fn empty() -> Self { Cart { items: vec![], len: 0 } }
    pub fn len(&self) -> usize { self.len }
}
--- src/cart/weight.rs
use super::{Item, Priced};

impl Item { pub fn weigh(&self) {} }
impl Priced for Item { fn price(&self) -> u32 { 1 } }
--- src/usage.rs
use crate::{cart::{self, Item, Priced}, prices::{rounded as neat, tax}, Basket};

fn rooted() { crate::prices::total(); }
fn aliased() { neat(); tax::total(); }
fn shadowed(neat: fn()) { neat() }
fn by_result() { let cart = Basket::new()?; cart.len(); }
fn unwrapped() { cart::Cart::new().unwrap().len(); }
fn by_element(cart: &mut Basket<'_>) { for item in &cart.items { item.weigh() } }
fn provided(item: Box<Item>) { item.doubled(); }
fn by_bound<T: Priced>(thing: T) { thing.price(); }
fn in_a_macro(item: &Item) { println!("{}", item.weigh()); }
fn by_name() { other().weigh() }
--- src/broken.rs
fn before() {}
const HALF: = = ;
fn after() {}
--- tests/shop.rs
use corner_shop::total;

#[test]
fn from_outside() { total(); }
"""


def test_definitions(code):
    assert code.outline("src/prices.rs") == [
        *["variable RATE", "function rounded", "function total", "function total.rounded", "module tax"],
        *["function tax.total", "macro cents", "module tests", "function tests.check", "test tests.adds_up"],
        "test tests.taxes",
    ]
    assert code.outline("src/cart/mod.rs") == [
        *["interface Named", "interface Priced", "method Priced.price", "method Priced.doubled", "enum Size"],
        *["variable Size.Small", "struct Item", "struct Cart", "method Cart.new", "method Cart.empty"],
        "method Cart.len",
    ]


@pytest.mark.parametrize(
    ("target", "callers"),
    [
        ("prices.rs#total.rounded", "prices.rs#total"),
        ("prices.rs#rounded", "aliased prices.rs#tax.total"),
        ("prices.rs#tax.total", "aliased prices.rs#tests.check"),
        ("cart/mod.rs#Cart.new", "by_result unwrapped"),
        ("cart/mod.rs#Cart.empty", "cart/mod.rs#Cart.new"),
        ("cart/mod.rs#Cart.len", "by_result unwrapped"),
        ("cart/mod.rs#Priced.doubled", "provided"),
        ("cart/mod.rs#Priced.price", "by_bound cart/mod.rs#Priced.doubled"),
        ("cart/weight.rs#Item.price", "by_bound? cart/mod.rs#Priced.doubled?"),
        ("cart/weight.rs#Item.weigh", "by_element in_a_macro by_name?"),
    ],
)
def test_callers(code, target, callers):
    assert code.callers(f"src/{target}") == {f"src/{c}" if "#" in c else f"src/usage.rs#{c}" for c in callers.split()}


def test_traits_are_supertypes_wherever_they_are_implemented(code):
    assert code.supertypes("src/cart/mod.rs#Item") == {"src/cart/mod.rs#Priced"}
    assert code.supertypes("src/cart/mod.rs#Priced") == {"src/cart/mod.rs#Named"}


def test_tests(code):
    assert code.tests("src/prices.rs#total") == {"src/prices.rs#tests.adds_up", "tests/shop.rs#from_outside"}
    assert code.tests("src/prices.rs#tax.total") == {"src/prices.rs#tests.taxes"}


def test_a_file_with_syntax_errors_gives_the_rest(code):
    assert {"function before", "function after"} <= set(code.outline("src/broken.rs"))
