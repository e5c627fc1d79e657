"""Components that take input: single inputs, pickers and editors."""

from ..common import field, mentions
from ..notation import (
    ABOVE_ZERO,
    COUNT,
    FILLED,
    FLAG,
    NUMBER,
    POSITIVE,
    SCALAR,
    TEXT,
    choice,
    exactly,
    excludes,
    integer,
    matching,
    not_both,
    number,
    some,
    v18,
    v26,
    v26_keys,
)
from ..shapes import Either, ListOf, Marked, Record, Shape
from .records import INLINE_PREFILL
from .shared import ORIENTATION, SIZE, component
from .sources import BOUND_TABLE, NARROWED, PUBLISHES, option_source
from .ui_actions import AFTER_FETCH, UI_ACTION, ui_action

_OPTIONS = {"options": some(Record({"label! value! icon": TEXT, "disabled": FLAG}))}
_SEARCHED = {"defaultValue": SCALAR, "searchPlaceholder": TEXT, "allowCustomValue": FLAG}
_INPUT_TYPE = {"inputType": choice("text email password number tel url search", v26="one-time-code")}
_TOGGLE = {"toggleType": choice("single multiple"), "size": SIZE}
_RANGE = {"min max": NUMBER, "step": ABOVE_ZERO}
_NAMED = {"label value": TEXT, "name": FILLED}
_DATE_RANGE = matching(
    r"^(\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d$|\$(record|param)\.)", "two dates joined by /, $record.<field> or $param.<name>"
)
_PRESETS = (
    "today yesterday last-7-days last-30-days this-month last-month this-quarter last-quarter this-year last-year"
)
_FORMATTING = "bold italic strike heading list ordered-list code-block blockquote link image table horizontal-rule"
_FILTER_FIELD = Record(
    {
        "name! label": FILLED,
        "kind": choice("text number date select"),
        "options": ListOf(Record({"value! label": TEXT})),
    }
)
_FILTER_CONDITION = Record({"field!": FILLED, "operator!": choice("eq neq contains gt lt gte lte in"), "value!": TEXT})
_PICKED_FROM = Record(
    {"table!": BOUND_TABLE, "displayField valueField": field(FILLED), "pageSize": integer(1, 100)}, NARROWED
)
_CONFIG_EDITOR = {
    "submitToTable": mentions("table"),
    "configField formatField initialValue": TEXT,
    "inlinePrefill": INLINE_PREFILL,
}
_CHAT = {"agent": mentions("agent"), "placeholder": TEXT, "chatHeight": ABOVE_ZERO}

TYPES: dict[str, Shape] = {
    "button-group": component("CLV"),
    "field": component("CLV", {"fieldLabel fieldDescription fieldError": TEXT, "required": FLAG}),
    "input": component("LV", _INPUT_TYPE),
    "input-otp": v18(component("V", {"otpLength otpGroupSize": POSITIVE, "otpSeparator": FLAG})),
    "input-group": v26(
        component(
            "LV",
            _NAMED,
            _INPUT_TYPE,
            {"placeholder": TEXT, "prefix suffix": FILLED},
            {"action": Record({"label!": FILLED, "href!": Marked("link", FILLED)})},
        )
    ),
    "textarea": component("LV", {"rows maxLength": POSITIVE, "autoResize": FLAG}),
    "number-input": component("LV", _RANGE, {"showStepper": FLAG, "defaultValue": NUMBER}),
    "slider": component("V", _RANGE, {"showValue": FLAG, "defaultValue": SCALAR}),
    "checkbox": component("LV", {"checked indeterminate": FLAG}),
    "switch": component("LV", {"checked": FLAG}),
    "toggle": component("LV", {"pressed": FLAG}, _TOGGLE),
    "toggle-group": component("LV", _OPTIONS, {"orientation": ORIENTATION}, _TOGGLE),
    "radio-group": component("LV", _OPTIONS, {"orientation": ORIENTATION, "defaultValue": SCALAR}),
    "select": component(
        "LV",
        _OPTIONS,
        _SEARCHED,
        {"multiple searchable": FLAG, "valueField displayField": v18(TEXT)},
        v26_keys(
            {
                "dataSource": option_source(BOUND_TABLE),
                "publishes": PUBLISHES,
                "emptyOption": Record({"label!": FILLED}),
                "native": FLAG,
            }
        ),
        not_both("options dataSource"),
        excludes("native", "searchable allowCustomValue"),
        not_both("emptyOption multiple"),
    ),
    "combobox": v18(component("LV", _OPTIONS, _SEARCHED)),
    "record-picker": v26(
        component(
            "LV",
            {"dataSource!": _PICKED_FROM, "allowCreate multiple readOnly": FLAG},
            {"maxLinked": POSITIVE, "placeholder": TEXT},
        )
    ),
    "date-picker": component("LV", {"dateFormat minDate maxDate": TEXT, "datePickerMode": choice("single range")}),
    "date-range-picker": v26(
        component(
            "LV",
            _NAMED,
            {"value": _DATE_RANGE, "placeholder dateFormat minDate maxDate": TEXT},
            {"months": exactly(1, 2), "presets": ListOf(choice(_PRESETS))},
        )
    ),
    "time-picker": component("LV", {"timeFormat": choice("12h 24h"), "minTime maxTime": TEXT, "minuteStep": POSITIVE}),
    "file-upload": component(
        "LVA",
        {"accept": TEXT, "dropZone": FLAG, "maxFiles": POSITIVE, "maxFileSize": ABOVE_ZERO},
        {"uploadAction": Either(TEXT, UI_ACTION)},
        AFTER_FETCH,
    ),
    "searchInput": v18(component("LV")),
    "pageSearch": v18(component("LV", {"placeholder": TEXT, "maxResults": POSITIVE})),
    "search-input": v26(
        component(
            "LV",
            {"scope!": choice("page subscribers"), "placeholder": TEXT},
            {"maxResults": POSITIVE, "debounceMs minQueryLength": COUNT},
        )
    ),
    "filter-bar": v26(
        component(
            "LV",
            {
                "publishes!": Marked("publisher", Record({"bindTo!": FILLED})),
                "fields!": some(_FILTER_FIELD),
                "conditions": ListOf(_FILTER_CONDITION),
                "combinator": choice("and or"),
                "allowAdd": FLAG,
            },
        )
    ),
    "reorderable-list": component("CLVA", {"reorderable": FLAG, "onReorder": ui_action("ReorderAction", "toast")}),
    "wizard": v18(
        component(
            "CLVRA",
            {"steps": ListOf(Record({"id! label! icon description": TEXT}), 2)},
            {"initialStep": TEXT, "showProgress allowSkip": FLAG},
        )
    ),
    "ai-chat": component("LVR", _CHAT, {"showHistory allowAttachments": FLAG}),
    # Editors
    "rich-text-editor": v26(
        component(
            "LV",
            _NAMED,
            {"placeholder": TEXT, "maxLength": POSITIVE, "imageBucket": mentions("bucket", FILLED)},
            {"toolbar": ListOf(choice(_FORMATTING))},
        )
    ),
    "code-editor": v26(
        component(
            "LV",
            _NAMED,
            {"language": FILLED, "lineNumbers readOnly": FLAG, "tabSize": number(1, 8), "minLines maxLines": POSITIVE},
        )
    ),
    "schema-json-editor schema-yaml-editor": v18(
        component("LVR", _CONFIG_EDITOR, {"height": ABOVE_ZERO, "readOnly lineNumbers": FLAG})
    ),
    "schema-form-editor": v18(
        component(
            "LVR",
            _CONFIG_EDITOR,
            {"sections": ListOf(choice("tables pages fields automations auth theme")), "readOnly": FLAG},
        )
    ),
    "schema-ai-agent": v18(component("LVR", _CONFIG_EDITOR, _CHAT)),
}
