import ntpath
import posixpath
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpcore.enforcement import Denied, fold, fold_case, fold_name, normalize
from mcpcore.enforcement.paths import MAX_PATH_LENGTH

NFC, NFD = "caf\u00e9", "cafe\u0301"


def reason(path, *roots):
    with pytest.raises(Denied) as denial:
        normalize(path, *roots)
    assert denial.value.step == 2
    return denial.value.reason


@pytest.mark.parametrize(
    ("path", "normal"),
    [
        ("./a//b/", "a/b"),
        ("a\\b\\c", "a/b/c"),
        ("a/x/../b", "a/b"),
        ("a/..", ""),
        (".", ""),
        ("", ""),
        ("/p/crm", ""),
        ("/p//crm/./a.yaml", "a.yaml"),
        ("/p/other/../crm/a.yaml", "a.yaml"),
    ],
)
def test_spellings_of_a_path_come_to_one(path, normal):
    assert normalize(path, "/p/crm") == normal


@pytest.mark.parametrize(
    "name",
    [f"{NFC}.md", f"{NFD}.md", "a b", " a", 'it\'s "x"', "*", "[id]", "-rf", "~", "~/a", "..a", "ab:c", "\udce9"],
)
def test_an_unusual_name_is_kept_as_it_is(name):
    assert normalize(name, "/p/crm") == name


@pytest.mark.parametrize(
    "path",
    [
        *["..", "../crm/a", "a/../../b", "../../a", "..\\a"],
        *["/", "/p", "/p/crm-old/a.yaml", "/p/crm/../x", "/p/CRM/a", "/../a", "\\\\host\\share\\a"],
        *["C:\\a", "C:a", "./C:/a", "a/../C:a", "C:/../a", "/p/crm/C:/a"],
    ],
)
def test_what_leaves_the_root_is_outside(path):
    assert reason(path, "/p/crm") == "outside-root"


def test_without_a_root_every_absolute_path_is_outside():
    assert reason("/a") == reason("/a", "") == "outside-root"


@pytest.mark.parametrize(
    ("path", "roots"),
    [
        ("c:\\Users\\me\\crm\\a", ["C:\\Users\\me\\crm\\"]),
        ("\\\\host\\share\\a", ["\\\\host\\share"]),
        ("/a", ["/"]),
        (f"/home/~my {NFD}/a", [f"/home/~my {NFC}"]),
        ("/private/tmp/crm/a", ["/tmp/crm", PurePosixPath("/private/tmp/crm")]),
    ],
)
def test_roots_as_people_have_them(path, roots):
    assert normalize(path, *roots) == "a"


@pytest.mark.parametrize(
    "path", ["a\0", "a\nb", "a\x1b[2J", "a\x7f", "a\x85", "\ud800", "a/.. /b", "...", " ", None, 5, ["a"], b"a"]
)
def test_what_is_no_path_is_malformed(path):
    assert reason(path) == "malformed-path"


def test_length_is_limited():
    assert normalize("a" * MAX_PATH_LENGTH)
    assert reason("a" * (MAX_PATH_LENGTH + 1)) == "malformed-path"


def test_escaped_bytes_are_no_second_spelling():
    assert normalize("caf\udcc3\udca9") == NFC
    assert reason("\udcc2\udc85") == "malformed-path"


@given(st.lists(st.sampled_from(["a", "b", ".", "..", "/", "/", "\\", "C:", " ", "r"])).map("".join))
def test_a_normalised_path_stays_inside_on_every_system(path):
    try:
        normal = normalize(path, "/r")
    except Denied:
        return
    assert normalize(normal) == normal
    assert (posixpath.normpath(posixpath.join("/r", normal)) + "/").startswith("/r/")
    assert (ntpath.normpath(ntpath.join("D:\\r", normal)) + "\\").startswith("D:\\r\\")


@pytest.mark.parametrize(
    ("one", "other"),
    [("A/b", "a/B"), (NFC.upper(), NFD), ("a. /b.", "a/b"), ("a::$DATA", "a"), ("a\u200c", "a"), ("\u0131", "I")],
)
def test_names_that_a_file_system_confuses_fold_alike(one, other):
    assert fold(one) == fold(other)


def test_other_names_fold_apart():
    assert len({fold(name) for name in ["cafe", NFC, ".cafe", " cafe", "ca/fe"]}) == 5


def test_the_three_foldings_cut_off_more_and_more():
    assert [folding("A:Straße. ") for folding in (fold_case, fold_name, fold)] == ["a:strasse. ", "a:strasse", "a"]
