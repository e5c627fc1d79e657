import pytest

SOURCES = """
--- src/prices.ts
export const RATE = 2;
export function rounded(amount: number): number;
export function rounded(amount: any) { return amount; }
export const total = (items: number[]) => {
  const rounded = (amount: number) => amount * RATE;
  return rounded(1);
};
export default function discount() {}
export namespace Tax { export function due() {} }
export enum Size { Small, Large = 2 }
--- src/cart.ts
export interface Priced { price(): number; }
export interface Boxed<T> extends Priced { content: T; }
export class Item implements Priced {
  price() { return 1; }
  weigh() {}
}
export abstract class Base {
  constructor() {}
  abstract save(): void;
  flush() { this.save(); }
}
export class Cart extends Base implements Boxed<Item> {
  content = new Item();
  constructor(private items: Item[]) { super(); }
  get best(): Item | undefined { return this.items[0]; }
  save() { this.#log(); }
  #log() {}
  weight = () => { for (const item of this.items) item.weigh(); };
}
export type Maybe = Item | null;
--- src/index.ts
export * from "./prices.js";
export { Cart as Basket } from "./cart";
--- src/usage.ts
import cheaper, * as prices from "./prices";
import { Basket, rounded as neat, Tax } from ".";
import { Item, type Maybe, Priced } from "@/cart";
import { pad } from "@acme/text";

function namespaced() { prices.total([]); }
function defaulted() { cheaper(); }
function renamed() { [1].map((n) => neat(n)); }
function shadowed(neat: () => void) { neat(); }
function inNamespace() { Tax.due(); pad(); }
async function made(): Promise<Basket> { return new Basket([]); }
async function byResult() { (await made()).content.weigh(); }
function byGetter(cart: Basket) { cart.best?.weigh(); }
function byAlias(item: Maybe) { item!.weigh(); }
function byCast(thing: unknown) { (thing as Item).weigh(); }
function byInterface(thing: Priced) { thing.price(); }
function byName(thing: any) { thing.weigh(); }
--- packages/text/package.json
{"name": "@acme/text"}
--- packages/text/src/index.ts
export function pad() {}
--- src/Button.tsx
export function Button() { return <button />; }
export function button() {}
export const Page = () => <div><Button label="x" /></div>;
--- src/broken.ts
export function before() {}
const half = = ;
export class After { method() {} }
--- src/prices.spec.ts
import { Tax } from "./prices";
describe("Tax", () => {
  it("is due. Always", () => { Tax.due(); });
  test.each([1])("is due %i times", async function () { Tax.due(); });
  it("is not", () => {});
});
"""


def test_definitions(code):
    assert code.outline("src/prices.ts") == [
        *["variable RATE", "function rounded", "function rounded", "function total", "function total.rounded"],
        *["function discount", "module Tax", "function Tax.due", "enum Size", "variable Size.Small"],
        "variable Size.Large",
    ]
    assert code.outline("src/cart.ts") == [
        *["interface Priced", "method Priced.price", "interface Boxed", "variable Boxed.content", "class Item"],
        *["method Item.price", "method Item.weigh", "class Base", "constructor Base.constructor", "method Base.save"],
        *["method Base.flush", "class Cart", "variable Cart.content", "constructor Cart.constructor"],
        *["property Cart.best", "method Cart.save", "method Cart.#log", "method Cart.weight", "type Maybe"],
    ]


@pytest.mark.parametrize(
    ("target", "callers"),
    [
        ("src/prices.ts#total.rounded", "prices.ts#total"),
        ("src/prices.ts#rounded", "renamed"),
        ("src/prices.ts#total", "namespaced"),
        ("src/prices.ts#discount", "defaulted"),
        ("packages/text/src/index.ts#pad", "inNamespace"),
        ("src/cart.ts#Cart.#log", "cart.ts#Cart.save"),
        ("src/cart.ts#Cart.save", "cart.ts#Base.flush?"),
        ("src/cart.ts#Cart.constructor", "made"),
        ("src/cart.ts#Base.constructor", "cart.ts#Cart.constructor"),
        (
            "src/cart.ts#Item.weigh",
            "cart.ts#Cart.weight byResult byGetter byAlias byCast byName?",
        ),
        ("src/cart.ts#Item.price", "byInterface?"),
        ("src/cart.ts#Priced.price", "byInterface"),
        ("src/Button.tsx#Button", "Button.tsx#Page"),
        ("src/Button.tsx#button", ""),
    ],
)
def test_callers(code, target, callers):
    assert code.callers(target) == {f"src/{c}" if "#" in c else f"src/usage.ts#{c}" for c in callers.split()}


def test_supertypes(code):
    assert code.supertypes("src/cart.ts#Cart") == {"src/cart.ts#Base", "src/cart.ts#Boxed"}
    assert code.supertypes("src/cart.ts#Boxed") == {"src/cart.ts#Priced"}


def test_tests(code):
    assert code.tests("src/prices.ts#Tax.due") == {
        "src/prices.spec.ts#Tax.is due. Always",
        "src/prices.spec.ts#Tax.is due %i times",
    }


def test_a_file_with_syntax_errors_gives_the_rest(code):
    assert {"function before", "class After", "method After.method"} <= set(code.outline("src/broken.ts"))
