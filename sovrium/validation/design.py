"""Cross-checks of the `design` section."""

from __future__ import annotations

from .index import Names, fault

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .index import Findings, Index


def colours_are_declared(index: Index) -> Findings:
    design = index.root["design"]
    steps = [f"{ramp.path[-1]}-{step.path[-1]}" for ramp in design["ramps"].members() for step in ramp.members()]
    known = Names.listed("ramp step", steps)
    for colour in index.marked("ramp step"):
        if colour.text and not colour.text.startswith("#") and "(" not in colour.text:
            yield from known.check(colour)
    for role in design["colorRoles"].members():
        if "value" not in role and str(role.path[-1]) not in design["colors"]:
            yield fault(role, "Missing key 'value', which a colour role needs unless `colors` has its name.")


def states_do_not_repeat_their_prefix(index: Index) -> Findings:
    for states in index.marked("states"):
        for state in states.members():
            prefix = str(state.path[-1]).replace("focusVisible", "focus-visible")
            for classes in state.members():
                if any(prefix in name.split(":")[:-1] for name in (classes.text or "").split()):
                    yield fault(classes, "Leave out the state's own prefix, such as hover:, since Sovrium adds it.")


CHECKS = (colours_are_declared, states_do_not_repeat_their_prefix)
