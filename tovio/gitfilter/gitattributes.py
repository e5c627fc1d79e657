"""The lines in the committed `.gitattributes` that make a clone refuse plaintext until it is set up.

Git copies neither filters nor hooks to a clone, but it obeys this file everywhere. The lines tell it that protected
files are UTF-32 in the work tree. A sealed blob is ASCII, so it is checked out and added again unharmed, while ordinary
text is never valid UTF-32, and `git add` fails on it. In a clone that is set up, `info/attributes` overrides them.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from mcpcore.enforcement import InvalidGlob, Prohibition
from tovio.errors import TovioError
from tovio.git.attributes import CONVERTING_ATTRIBUTES, assign, macros_of, parse_rules
from tovio.git.objects import FILE, Entry
from tovio.git.process import decode, encode
from tovio.git.repository import Repository
from tovio.gitfilter.patterns import close_patterns, line
from tovio.trust.branch import ATTRIBUTES_FILE

ENCODING = b"UTF-32LE"
_ATTRIBUTES = b"-text working-tree-encoding=%s filter=tovio -diff -merge" % ENCODING
_COMMENT = b"# tovio protects `%s`. If git fails to encode a file there, run `tovio init` and `tovio sync`.\n"
# A glob's comment and lines, to which an editor may have added a byte order mark, or space at their ends.
_ENTRY = rb"(?m)(?:^|(?<=\A\xef\xbb\xbf))# tovio protects `(.*)`\. If git .*\n?(?:.* %s[ \t\r]*$\n?)*" % _ATTRIBUTES
_EXEMPTION = b"/%s !filter diff merge !working-tree-encoding" % ATTRIBUTES_FILE.encode()


def declared(repo: Repository) -> Prohibition:
    """The paths that the work tree's file calls protected. The trust branch may not have told us of them yet."""
    try:
        return Prohibition(globs_in(_in_work_tree(repo) or b""))
    except InvalidGlob:
        return Prohibition([])


def declares(repo: Repository, globs: Collection[str]) -> bool:
    return set(globs) <= set(globs_in(_in_work_tree(repo) or b""))


def globs_in(text: bytes) -> list[str]:
    return [decode(glob) for glob in re.findall(_ENTRY, text)]


def stage(repo: Repository, add: Collection[str] = (), remove: Collection[str] = ()) -> bool:
    """Edits the file in the index and in the work tree, each on its own. Returns whether the index changed."""
    if not repo.has_work_tree:
        return False
    rows = repo.git.run("ls-files", "--stage", "--", ATTRIBUTES_FILE).splitlines()
    entry = Entry(*rows[-1].split()[:2]) if rows else Entry(FILE, "")
    if entry.kind != "file":  # git does not follow a link here
        entry = Entry(FILE, "")
    indexed, file = repo.read(entry.oid) if entry.oid else b"", Path(repo.root, ATTRIBUTES_FILE)
    written = _in_work_tree(repo)
    if add and b"\0" in indexed + (written or b""):
        problem = f"{ATTRIBUTES_FILE} is UTF-16, which git cannot read. Add it as UTF-8, and run `tovio init`."
        raise TovioError("storage", problem=problem)
    if (text := _edited(indexed if written is None else written, add, remove)) != (written or b""):
        if file.is_symlink() or not text:
            file.unlink()
        if text:
            file.write_bytes(text)
    if (text := _edited(indexed, add, remove)) == indexed or len(rows) > 1:  # a conflict is the human's to resolve
        return False
    if text:
        oid = repo.git.run("hash-object", "-w", "--no-filters", "--stdin", stdin=text)
        repo.git.run("update-index", "--add", "--cacheinfo", f"{entry.mode},{oid},{ATTRIBUTES_FILE}")
    else:
        repo.git.run("update-index", "--force-remove", ATTRIBUTES_FILE)
    return True


def _in_work_tree(repo: Repository) -> bytes | None:
    file = Path(repo.root, ATTRIBUTES_FILE)
    return file.read_bytes() if file.is_file() and not file.is_symlink() else None


def _edited(text: bytes, add: Collection[str], remove: Collection[str]) -> bytes:
    """Our lines go last, where they win, if they are new or a later one may beat them. They end as the others do."""
    wanted = {glob: _entry(glob).replace(b"\n", b"\r\n" if b"\r\n" in text else b"\n") for glob in add}
    missing = [glob for glob in wanted if not _is_in_force(wanted[glob], text)]
    text = re.sub(_ENTRY, lambda match: b"" if decode(match[1]) in (*missing, *remove) else match[0], text)
    if missing and text and not text.endswith(b"\n"):
        text += b"\r\n" if b"\r\n" in text else b"\n"
    return b"".join([text, *(wanted[glob] for glob in missing)])


def _is_in_force(entry: bytes, text: bytes) -> bool:
    """Whether the text has the entry, and no later line sets a filter or an encoding, by itself or by a macro."""
    _, found, rest = text.partition(entry)
    macros = macros_of(parse_rules(text))
    later = parse_rules(re.sub(_ENTRY, b"", rest).replace(_EXEMPTION, b""))
    return bool(found) and all(
        assign({}, rule.assignments, macros).keys().isdisjoint(CONVERTING_ATTRIBUTES) for rule in later
    )


def _entry(glob: str) -> bytes:
    lines = [line(glob, pattern, _ATTRIBUTES) for pattern in close_patterns(glob)]
    if Prohibition([glob]).matches(ATTRIBUTES_FILE):
        lines.append(_EXEMPTION + b"\n")
    return _COMMENT % encode(glob) + b"".join(lines)
