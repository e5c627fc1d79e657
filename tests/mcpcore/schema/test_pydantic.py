"""Whatever carries Pydantic's types or metadata does what Pydantic does."""

import json
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, TypedDict

import jsonschema
import pydantic
import pytest
from pydantic import AliasChoices, AnyUrl, BaseModel, BeforeValidator, Field, StringConstraints

from mcpcore import Image, Tool
from tests.mcpcore.schema.calling import NO_DEFAULT, REFUSED, call, client_for, function_of, received, schema_of
from tests.support import ROOT


class Place(BaseModel):
    city: str
    floor: int = 0

    @pydantic.model_validator(mode="before")
    @classmethod
    def from_city(cls, value):
        return {"city": value} if isinstance(value, str) and value.isalpha() else value


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]


@dataclass
class Page:
    size: int = Field(10, ge=1)
    tags: list[str] = Field(default_factory=list)  # noqa: RUF009


@dataclass
class Trip:
    """It has both a model, which is for Pydantic, and keywords that Pydantic would ignore."""

    to: Place
    nights: Annotated[int, {"minimum": 1}] = 1


class Visit(TypedDict):
    day: date


Stripped = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Pet = Annotated[Cat | Dog, Field(discriminator="kind")]


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (pydantic.conint(ge=1), 1, 1),
        (pydantic.conint(ge=1), 0, REFUSED),
        (Stripped, " a ", "a"),
        (Stripped, "  ", REFUSED),
        (Annotated[str, Field(pattern=r"^\w+$")], "José", "José"),
        (Annotated[list[str], BeforeValidator(str.split)], "a b", ["a", "b"]),
        (AnyUrl, "https://example.com", AnyUrl("https://example.com/")),
        (AnyUrl, "nowhere", REFUSED),
        (Place, "Oslo", Place(city="Oslo")),
        (list[Place] | None, ["Oslo"], [Place(city="Oslo")]),
        (Pet, {"kind": "dog"}, Dog(kind="dog")),
        (Page, {}, Page(10, [])),
        (Page, {"size": 0}, REFUSED),
        (Trip, {"to": "Oslo"}, Trip(Place(city="Oslo"))),
        (Trip, {"to": "Oslo", "nights": 0}, REFUSED),
        (Annotated[Trip, Field(description="Where")], {"to": "Oslo", "nights": 0}, REFUSED),
        (Annotated[Visit, Field(description="When")], {"day": "2027-01-02"}, {"day": date(2027, 1, 2)}),
        (Annotated[list[Place], "Stops", {"maxItems": 1}], ["Oslo", "Rome"], REFUSED),
        # The slips that clients make are corrected here too.
        (Place, '{"city": "Oslo", "floor": null}', Place(city="Oslo")),
        (Annotated[list[int], Field(min_length=1)], "[1]", [1]),
    ],
)
def test_the_function_receives_what_pydantic_makes_of_the_argument(hint, sent, expected):
    assert received(hint, value=sent) == expected


@pytest.mark.parametrize("hint", [Place, list[Place] | None, Pet, Page, Trip, Annotated[tuple[int, str], Field()]])
def test_schemas_suit_strict_clients(hint):
    schema = Tool(function_of(hint)).input_schema
    jsonschema.Draft202012Validator.check_schema(schema)
    written = json.dumps(schema)
    assert [word for word in ("$ref", "$defs", "x-listed", '"type": [') if word in written] == []
    assert written.count('"type": "array"') == written.count('"items"')


@pytest.mark.parametrize(("hint", "default"), [(Annotated[int, Field(default=5)], NO_DEFAULT), (int, Field(5))])
@pytest.mark.parametrize("arguments", [{}, {"value": None}, {"value": ""}])
def test_a_fields_default_is_listed_and_given(hint, default, arguments):
    assert schema_of(hint, default) == {"type": "integer", "default": 5}
    assert received(hint, default, **arguments) == 5


def test_a_factory_makes_a_new_default_for_each_call():
    function = function_of(list[int], Field(default_factory=list))
    client = client_for(function)
    client.call("f"), client.call("f")
    assert function.received == [[], []]
    assert function.received[0] is not function.received[1]


def test_an_empty_string_is_a_value_where_a_string_is_wanted():
    assert received(Annotated[str, Field(min_length=1)], "x", value="") is REFUSED


def test_a_field_with_no_default_is_required_even_if_it_may_be_null():
    assert received(int | None, Field(description="N")) is REFUSED
    assert received(int | None, Field(description="N"), value=None) is None
    assert received(Place | None) is None


def test_an_argument_is_sent_under_its_alias():
    def mail(sender: Annotated[str, Field(alias="from")], to: str = Field(validation_alias=AliasChoices("to", "dest"))):
        """Send.

        Args:
            sender: Who writes.
        """
        return [sender, to]

    assert Tool(mail).input_schema["properties"]["from"] == {"type": "string", "description": "Who writes."}
    assert call(mail, **{"from": "a", "dest": "b"}) == '["a","b"]'
    assert "unknown key 'sender'; accepted: from, to" in call(mail, sender="a", to="b")


def test_extra_keywords_are_listed_as_they_are():
    assert schema_of(int, Field(json_schema_extra={"example": 3})) == {"type": "integer", "example": 3}


def test_a_refusal_names_the_place_and_not_the_value():
    text = call(function_of(list[Place]), value=[{"city": "Oslo", "floor": "hunter2"}])
    assert text.startswith("Invalid arguments:\n- value[0].floor: Input should be a valid integer")
    assert "hunter2" not in text


class ByAlias(BaseModel):
    first_name: str = Field(alias="firstName")


class ByName(ByAlias):
    model_config = {"serialize_by_alias": False}


@pytest.mark.parametrize(("model", "key"), [(ByAlias, "firstName"), (ByName, "first_name")])
def test_a_result_has_the_keys_that_its_model_asks_for(model, key):
    def one() -> model:
        return model(firstName="Ann")

    def several() -> list[model]:
        return [one()]

    assert Tool(one).output_schema["required"] == [key]
    assert client_for(one).call("f")["structuredContent"] == {key: "Ann"}
    assert client_for(several).call("f")["structuredContent"] == [{key: "Ann"}]


def test_a_return_type_that_pydantic_does_not_know_is_no_obstacle():
    def show() -> Place | Image:
        return Place(city="Oslo")

    assert call(show) == '{"city":"Oslo","floor":0}'


def test_an_infinite_default_does_not_spoil_the_listing():
    [tool] = client_for(function_of(float, Field(float("inf")))).list_tools()
    assert tool["inputSchema"]["properties"]["value"] == {"type": "number"}


def test_pydantic_serialises_results():
    def day() -> Annotated[date, pydantic.PlainSerializer(lambda day: day.strftime("%d/%m"))]:
        return date(2027, 1, 2)

    assert call(day) == "02/01"
    assert call(lambda: [AnyUrl("a://b"), pydantic.SecretStr("hunter2")]) == '["a://b","**********"]'


def test_pydantic_is_never_imported_first():
    program = """
import dataclasses, decimal, sys
from mcpcore import Server
from mcpcore.testing import Client
Price = dataclasses.make_dataclass("Price", [("amount", decimal.Decimal)])
def f(prices: list[Price]) -> list[Price]: return prices
result = Client(Server("s", tools={"f": f})).call("f", prices=[{"amount": 1}])
print(result["structuredContent"], "pydantic" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout == "[{'amount': '1'}] False\n"


class User(BaseModel):
    name: str = "ann"


class StoredUser(User):
    password: str = "swordfish"


def returning(hint, value):
    function = lambda: value  # noqa: E731
    function.__annotations__["return"] = hint
    return json.loads(call(function))


@pytest.mark.parametrize("hint", [User, User | None, Annotated[User, "The user"]])
def test_a_result_has_only_the_fields_of_the_declared_model(hint):
    assert returning(hint, StoredUser()) == {"name": "ann"}


def test_a_result_that_is_declared_as_any_model_has_all_its_fields():
    assert returning(BaseModel, User()) == {"name": "ann"}
    assert returning(list[BaseModel], [User()]) == [{"name": "ann"}]


def test_a_model_writes_nan_as_null():
    class Summary(BaseModel):
        mean: float | None

    assert returning(Summary, Summary(mean=float("nan"))) == {"mean": None}
    assert returning(dict, {"a": Summary(mean=float("inf"))}) == {"a": {"mean": None}}


def test_a_parameter_that_is_kept_out_of_the_schema_is_not_the_clients():
    hidden = pydantic.json_schema.SkipJsonSchema[int]
    assert Tool(function_of(hidden, 3)).input_schema["properties"] == {}
    assert (received(hidden, 3), received(hidden, 3, value=4)) == (3, REFUSED)


def test_a_default_that_needs_the_other_arguments_is_refused_at_registration():
    with pytest.raises(TypeError, match="does not see the other arguments"):
        Tool(function_of(int, Field(default_factory=lambda others: others["size"])))


@pytest.mark.parametrize("choice", [Literal["a"], Literal["a", "b"]])
def test_an_empty_string_for_an_optional_choice_is_left_out(choice):
    assert received(choice | None, Field(None), value="") is None


def test_null_leaves_out_a_parameter_that_has_a_field_and_no_annotation():
    def page(size=Field(3, gt=1), tags=Field(default_factory=list, alias="labels")):  # noqa: B008
        return repr((size, tags))

    assert call(page, size=None, labels=None) == "(3, [])"
