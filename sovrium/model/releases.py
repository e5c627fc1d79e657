"""The releases of Sovrium that the model knows."""

from __future__ import annotations

from sovrium.errors import SovriumError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

V18 = "0.18"
V26 = "0.26"
RELEASES = (V18, V26)
# What a release after 0.26 is known to have. It is accepted unless the project is held to one release.
NEWER = "newer"

# What a config for 0.26 has in place of a key, type or operator of 0.18.
REPLACEMENTS = {
    "theme": "design",
    "fonts": "typeScale.families",
    "borderRadius": "radius",
    "shadows": "elevation",
    "animations": "motion.animations",
    "data-table": "table",
    "static-table": "table",
    "data-form": "form",
    "data-timeline": "timeline",
    "record-drawer": "drawer",
    "responsive-grid": "grid",
    "modal": "dialog",
    "searchInput": "search-input",
    "pageSearch": "search-input",
    "commentCount": "comments",
    "speech-bubble": "card",
    "status-indicator": "badge",
    "tab-panel": "tabs.panels",
    "combobox": "select",
    "input-otp": "input",
    "hero": "container",
    "wizard": "form.wizard",
    "resizable": "split-pane",
    "command": "command-palette",
    "carousel": "gallery",
    "validate-config": "sovrium.validateConfig",
}


def held_release(environ: Mapping[str, str]) -> str | None:
    """The release to which SOVRIUM_RELEASE holds a project, if it is set. `v0.26.0` means 0.26."""
    setting = environ.get("SOVRIUM_RELEASE", "").strip()
    release = ".".join(setting.removeprefix("v").split(".")[:2])
    if setting and release not in RELEASES:
        raise SovriumError(f"SOVRIUM_RELEASE is {setting!r}. Set it to {V18} or {V26}, or leave it unset.")
    return release or None


def spelled_release(spellings: Iterable[str]) -> str:
    """The release to which most of a config's spellings belong. A config that has none is a new one, and so 0.26."""
    return V18 if sum(1 if release == V18 else -1 for release in spellings) > 0 else V26
