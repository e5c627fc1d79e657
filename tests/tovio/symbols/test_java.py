import pytest

SOURCES = """
--- src/main/java/com/shop/Priced.java
package com.shop;

public interface Priced { int price(); }
--- src/main/java/com/shop/Base.java
package com.shop;

public abstract class Base {
    protected Base() {}
    protected void save() {}
}
--- src/main/java/com/shop/Cart.java
package com.shop;

import java.util.List;

public class Cart extends Base implements Priced, Comparable<Cart> {
    private List<Item> items;
    private int price;

    public Cart() { super(); }
    public int price() { return price; }
    public void add(Item item) { int save = 0; save(); }
    public void add(Item item, int count) { for (var each : items) each.weigh(); }

    public static class Item {
        public void weigh() {}
        public void save() {}
    }
    public record Line(Item item) {}
    enum Size { SMALL }
}
--- src/main/java/com/shop/tax/Tax.java
package com.shop.tax;

public class Tax {
    public static int total() { return 0; }
    public static int due() { return total(); }
}
--- src/main/java/com/app/Usage.java
package com.app;

import static com.shop.tax.Tax.due;
import com.shop.*;
import com.shop.Cart.Item;
import com.shop.tax.Tax;

class Usage {
    private Item last;

    void qualified() { Tax.total(); }
    void imported() { due(); }
    void made() { var cart = new Cart(); cart.add(null); }
    void byField() { this.last.weigh(); }
    void byRecord(Cart.Line line) { line.item().weigh(); }
    void byReference() { run(Item::weigh); }
    void byInterface(Priced thing) { thing.price(); }
    void byName() { run(thing -> thing.weigh()); }
    void ofAString(String text) { text.weigh(); }
}
--- src/main/java/com/app/Broken.java
class Broken {
    void before() {}
    int half = = ;
    void after() {}
}
--- src/test/java/com/shop/tax/TaxTest.java
package com.shop.tax;

class TaxTest {
    @Test void isDue() { Tax.due(); }
    @ParameterizedTest(name = "x") void isAlwaysDue(int n) { check(); }
    public void testInTheOldStyle() { Tax.due(); }
    private void check() { Tax.due(); }
}
"""
SHOP = "src/main/java/com/shop/"


def test_definitions(code):
    assert code.outline(SHOP + "Cart.java") == [
        *["class Cart", "variable Cart.items", "variable Cart.price", "constructor Cart.Cart", "method Cart.price"],
        *["method Cart.add", "method Cart.add", "class Cart.Item", "method Cart.Item.weigh", "method Cart.Item.save"],
        *["class Cart.Line", "property Cart.Line.item", "enum Cart.Size", "variable Cart.Size.SMALL"],
    ]


@pytest.mark.parametrize(
    ("target", "callers"),
    [
        ("tax/Tax.java#Tax.total", "qualified tax/Tax.java#Tax.due"),
        ("Base.java#Base.save", "Cart.java#Cart.add"),
        ("Cart.java#Cart.Item.save", ""),
        ("Base.java#Base.Base", "Cart.java#Cart.Cart"),
        ("Cart.java#Cart.Cart", "made"),
        ("Cart.java#Cart.add", "made"),
        ("Cart.java#Cart.Item.weigh", "Cart.java#Cart.add byField byRecord byReference byName?"),
        ("Priced.java#Priced.price", "byInterface"),
        ("Cart.java#Cart.price", "Cart.java#Cart.price byInterface?"),
    ],
)
def test_callers(code, target, callers):
    usage = "src/main/java/com/app/Usage.java#Usage."
    assert code.callers(SHOP + target) == {SHOP + c if "#" in c else usage + c for c in callers.split()}


def test_a_static_import(code):
    assert "src/main/java/com/app/Usage.java#Usage.imported" in code.callers(SHOP + "tax/Tax.java#Tax.due")


def test_supertypes(code):
    assert code.supertypes(SHOP + "Cart.java#Cart") == {SHOP + "Base.java#Base", SHOP + "Priced.java#Priced"}


def test_tests(code):
    assert code.tests(SHOP + "tax/Tax.java#Tax.due") == {
        f"src/test/java/com/shop/tax/TaxTest.java#TaxTest.{name}"
        for name in ["isDue", "isAlwaysDue", "testInTheOldStyle"]
    }


def test_a_file_with_syntax_errors_gives_the_rest(code):
    assert {"method Broken.before", "method Broken.after"} <= set(code.outline("src/main/java/com/app/Broken.java"))
