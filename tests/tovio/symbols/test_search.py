import pytest

SOURCES = "\n".join(
    [
        "--- src/sync.ts",
        "export class DexcomSyncHandler { reconnectWithBackoff() {} run() {} }",
        "export function parseHTTPHeader() {}",
        "--- src/config.py",
        "def load_config_file(): ...\ndef reconfigure(): ...\ndef config(): ...\ndef größe(): ...\ndef run(): ...",
        "--- src/web.py",
        "class Router:\n def route(self): ...\n def invoice(self): ...\nclass RouterGroup: ...",
        "def cancel_invoice(): ...\ndef settle_invoice(): ...\ndef invoice_of_user(): ...\ndef invoicer_list(): ...",
        "def main(): settle_invoice()",
        "--- src/billing/z.py\ndef invoice(): ...",
        "--- dist/a.js\nfunction invoice() {}",
        "--- tests/test_web.py\ndef an_invoice(): ...",
        "--- tests/test_config.py",
        "def config(): ...\ndef test_load_config(): ...",
        *(
            f"--- src/jobs/job{n}.py\nclass Job{n}:\n    def load_configs(self): ...\n    def run(self): ..."
            for n in range(9)
        ),
    ]
)


@pytest.mark.parametrize(
    "query",
    [
        *["reconnectWithBackoff", "RECONNECTWITHBACKOFF", "reconnect_with_backoff", "reconnect with backoff"],
        *["backoff", "WithBack", "backoffReconnect", "reconnectWithBackoff()", "bakcoff"],
        *["reconectWithBackoff", "reconnectWitthBackoff", "reconnectWithBackofg", "reconnectWtihBackoff"],
        *[
            "DexcomSyncHandler.reconnect",
            "sync::reconnect",
            "(*DexcomSyncHandler).reconnect",
            "handler reconnectWithBackoff",
            "src/sync.ts#DexcomSyncHandler.reconnectWithBackoff",
        ],
    ],
)
def test_a_half_remembered_name_comes_first(code, query):
    assert code.search(query)[0] == "src/sync.ts#DexcomSyncHandler.reconnectWithBackoff"


@pytest.mark.parametrize("at", range(len("parseHTTPHeader")))
def test_any_one_typo(code, at):
    name = "parseHTTPHeader"
    head, tail = name[:at], name[at:]
    for query in [head + tail[1:], head + "z" + tail[1:], head + "z" + tail, head + tail[1::-1] + tail[2:]]:
        assert code.search(query)[0] == "src/sync.ts#parseHTTPHeader"


def test_the_same_name_comes_before_whole_words_and_those_before_fragments(code):
    assert code.search("config")[:3] == [
        "src/config.py#config",
        "tests/test_config.py#config",
        "src/config.py#load_config_file",
    ]
    assert "src/config.py#reconfigure" in code.search("config")


def test_namesakes_and_longer_names_come_in_order_of_how_likely_they_are(code):
    assert code.search("invoice") == [
        *["src/billing/z.py#invoice", "src/web.py#Router.invoice", "dist/a.js#invoice"],
        *["src/web.py#settle_invoice", "src/web.py#cancel_invoice", "src/web.py#invoice_of_user"],
        *["tests/test_web.py#an_invoice", "src/web.py#invoicer_list"],
    ]


def test_a_whole_word_beats_a_typo_that_could_be_chance(code):
    assert code.search("router") == ["src/web.py#Router", "src/web.py#RouterGroup", "src/web.py#Router.route"]


def test_a_name_with_many_definitions_does_not_crowd_out_the_rest(code):
    assert "src/config.py#load_config_file" in code.search("load_config", limit=3)


def test_a_qualifier_picks_among_top_level_named(code):
    assert code.search("Job7.run") == ["src/jobs/job7.py#Job7.run"]


def test_case_is_folded_beyond_ascii(code):
    assert code.search("GRÖSSE") == ["src/config.py#größe"]


@pytest.mark.parametrize("query", ["nothingLikeIt", ".*", "(", "_", "q\nz", "#"])
def test_a_query_is_only_text(code, query):
    assert code.search(query) == []


def test_pages_of_the_limit_add_up_to_the_whole(code):
    whole = code.search("run", limit=50)
    assert len(whole) == 11
    assert [hit["moniker"] for hit in code.agent.pages("search_symbols", "symbols", query="run", limit=4)] == whole


@pytest.mark.parametrize("query", ["", " ", "a" * 201])
def test_a_query_that_is_no_name_is_refused(code, query):
    assert code.agent.code("search_symbols", query=query) == "TVO-MCP-003"
