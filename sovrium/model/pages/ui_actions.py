"""What a component does when it is used. These actions are not those of an automation."""

from ..common import LINK, METHOD, SECRET_MAP, VALUES_BY_FIELD, mentions
from ..notation import FILLED, FLAG, MAP, POSITIVE, TEXT, TEXTS, choice, excludes, some, v18, v26
from ..shapes import Either, Keyed, ListOf, Named, Record, Shape, Tagged

_TOAST = {"message!": TEXT, "variant": choice("success error warning info"), "duration": POSITIVE}
_OUTCOME = Named(
    "Outcome",
    lambda: Record(
        {
            "type": choice("navigate reset message successPage role-landing"),
            "navigate redirect": LINK,
            "title message": TEXT,
            "preserveFields": TEXTS,
            "actions": ListOf(Record({"label!": FILLED, "action!": choice("reset navigate"), "url": LINK})),
            "showSummary": FLAG,
            "toast": Record(_TOAST),
        }
    ),
)
_THEN = {"onSuccess onError": _OUTCOME}
_INPUTS = {"submitLabel": TEXT, "fields": ListOf(Record({"name! label placeholder": TEXT}))}
_CONFIRMED = {"confirm": FLAG, "confirmMessage": TEXT}

_FETCH_TOAST = {
    "type!": choice("toast"),
    "message! actionLabel actionUrl": TEXT,
    "variant": choice("default success destructive error warning info"),
    "duration": POSITIVE,
}
AFTER_FETCH = {
    "onSuccess": Named(
        "FetchSuccess",
        lambda: Record(
            _FETCH_TOAST,
            {"status": Record({"target! message!": TEXT}), "refetch": Either(TEXT, some(TEXT)), "reload": v26(FLAG)},
            excludes("reload", "status refetch"),
        ),
    ),
    "onError": Named("FetchError", lambda: Record(_FETCH_TOAST)),
}
ENVELOPE = {"responseEnvelope": choice("sovrium better-auth raw")}

_TYPES = {
    "crud": Record(
        {"operation!": choice("create update delete"), "table!": mentions("table"), "data": VALUES_BY_FIELD},
        _CONFIRMED,
        _INPUTS,
        _THEN,
    ),
    "auth": Record(
        {
            "method!": choice("login signup logout resetPassword setNewPassword verifyEmail"),
            "strategy": choice("email magicLink oauth"),
            "provider pendingLabel": TEXT,
        },
        _INPUTS,
        _THEN,
    ),
    "automation": Record({"name!": mentions("automation"), "inputData": MAP, "await": FLAG}, _THEN),
    "filter": Record({"targetDataSource! field!": TEXT, "operator": choice("eq neq contains gt lt gte lte")}),
    "navigate": Record({"path!": LINK}, _THEN),
    "toast": Record(_TOAST),
    "fetch": Record(
        {
            "url! filename redirectKey callbackPath": TEXT,
            "mode": choice("fetch navigate download oauth"),
            "method": METHOD,
            "headers": SECRET_MAP,
            "body": MAP,
        },
        _CONFIRMED,
        ENVELOPE,
        AFTER_FETCH,
    ),
}
_OPEN_DRAWER = Record({"action!": choice("openDrawer"), "component!": TEXT, "props": Record({"width": POSITIVE})})

UI_ACTION = Named("UiAction", lambda: Keyed({"action": _OPEN_DRAWER}, Tagged("type", "UI action type", _TYPES)))


def ui_action(name: str, in_v26: str) -> Shape:
    """A position that takes any action in 0.18, and only some in 0.26."""

    def make() -> Shape:
        types = {kind: shape if kind in in_v26.split() else v18(shape) for kind, shape in _TYPES.items()}
        drawer = _OPEN_DRAWER if "openDrawer" in in_v26 else v18(_OPEN_DRAWER)
        return Keyed({"action": drawer}, Tagged("type", "UI action type", types))

    return Named(name, make)


CONFIRM = Either(
    TEXT,
    Named(
        "Confirmation",
        lambda: Record(
            {
                "message! title confirmLabel cancelLabel": TEXT,
                "role": choice("alertdialog dialog"),
                "input": Record({"label! matchValue": TEXT}),
            }
        ),
    ),
)
