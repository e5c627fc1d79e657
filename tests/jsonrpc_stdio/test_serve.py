from tests.support import Pipe


def test_a_table_of_methods_is_a_server_and_mcp_is_not_loaded():
    program = "import sys, jsonrpc_stdio; jsonrpc_stdio.serve({'has': lambda name: name in sys.modules}); print('{}')"
    with Pipe("-c", program) as server:
        assert server.request("has", name="mcpcore")["result"] is False
        assert server.close() == 0
        assert server.receive() == {}, "stdout is given back"
