import pytest

SOURCES = """
--- lib/prices.js
function rounded() {}
function total() {
  function rounded() {}
  return rounded();
}
function hidden() {}
exports.tax = function () {};
module.exports = { rounded, total, shown: hidden };
--- lib/queue.cjs
function Queue() {}
Queue.prototype.push = function () { this.grow(); };
Queue.prototype.grow = function () {};
module.exports = Queue;
--- lib/cart.mjs
export class Base { save() {} }
export class Cart extends Base {
  #open = false;
  close() { this.#open = true; }
  static empty() { return new Cart(); }
  clear = () => this.save();
}
export const api = {
  fetch() { return this.parse(); },
  parse: function () {},
};
export default () => {};
--- lib/usage.js
import anonymous, { api, Cart as Basket } from "./cart.mjs";
const prices = require("./prices");
const { rounded: neat, shown } = require("./prices.js");
const Line = require("./queue.cjs");

function required() { prices.total(); prices.tax(); }
function destructured() { neat(); shown(); }
function prototyped() { new Line().push(); }
function chained() { Basket.empty().save(); }
function assignedLater() { let cart; setUp(() => { cart = new Basket(); }); cart.save(); }
function literal() { api.fetch(); anonymous(); }
function shadowed({ neat }) { neat(); }
const View = () => <Line />;
--- lib/response.js
var rounded = require("./prices").tax;
var res = (module.exports = {});
res.send = function () { return rounded(); };
res.json = res.object = function () { return this.send(); };
function reply() { res.json(); }
function own() { const fetch = () => {}; fetch(); }
--- lib/broken.js
function before() {}
function half() { return 1 + ; }
class After { method() {} }
--- __tests__/prices.js
const { total } = require("../lib/prices");
test("adds up", () => { expect(total()).toBe(1); });
"""


def test_definitions(code):
    assert code.outline("lib/prices.js") == [
        *["function rounded", "function total", "function total.rounded", "function hidden", "function tax"]
    ]
    assert code.outline("lib/queue.cjs") == ["function Queue", "method Queue.push", "method Queue.grow"]
    assert code.outline("lib/cart.mjs") == [
        *["class Base", "method Base.save", "class Cart", "variable Cart.#open", "method Cart.close"],
        *["method Cart.empty", "method Cart.clear", "variable api"],
        *["method api.fetch", "method api.parse", "function default"],
    ]


@pytest.mark.parametrize(
    ("target", "callers"),
    [
        ("prices.js#total.rounded", "prices.js#total"),
        ("prices.js#rounded", "destructured prices.js#"),
        ("prices.js#hidden", "destructured prices.js#"),
        ("prices.js#tax", "required response.js#res.send"),
        ("response.js#res.send", "response.js#res.json"),
        ("response.js#res.json", "response.js#reply"),
        ("response.js#own.fetch", "response.js#own"),
        ("queue.cjs#Queue.grow", "queue.cjs#Queue.push"),
        ("queue.cjs#Queue.push", "prototyped"),
        ("cart.mjs#Base.save", "cart.mjs#Cart.clear chained assignedLater"),
        ("cart.mjs#Cart.#open", "cart.mjs#Cart.close"),
        ("cart.mjs#api.parse", "cart.mjs#api.fetch"),
        ("cart.mjs#api.fetch", "literal"),
        ("cart.mjs#default", "literal"),
    ],
)
def test_callers(code, target, callers):
    assert code.callers(f"lib/{target}") == {f"lib/{c}" if "#" in c else f"lib/usage.js#{c}" for c in callers.split()}


def test_what_is_required_is_no_definition(code):
    assert code.search("rounded") == ["lib/prices.js#rounded", "lib/prices.js#total.rounded"]
    assert code.search("Line") == []


def test_a_whole_module_export_is_followed(code):
    assert {"lib/usage.js#prototyped", "lib/usage.js#View"} <= code.callers("lib/queue.cjs#Queue")


def test_supertypes(code):
    assert code.supertypes("lib/cart.mjs#Cart") == {"lib/cart.mjs#Base"}


def test_tests(code):
    assert code.tests("lib/prices.js#total") == {"__tests__/prices.js#adds up"}


def test_a_file_with_syntax_errors_gives_the_rest(code):
    assert {"function before", "class After", "method After.method"} <= set(code.outline("lib/broken.js"))
