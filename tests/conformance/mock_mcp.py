"""An MCP server on stdio: `mock_mcp.py NAME [ARGUMENT...]` offers one tool, `NAME_tool`.

Each start is noted in `~/mcp-starts.jsonl`, with the arguments and the MOCK_* variables it received.
"""

import json
import os
import sys


def result_of(request, name):
    match request["method"]:
        case "initialize":
            return {
                "protocolVersion": request["params"]["protocolVersion"],
                "serverInfo": {"name": name, "version": "0"},
                "capabilities": {"tools": {}},
            }
        case "tools/list":
            schema = {"type": "object", "properties": {}}
            return {"tools": [{"name": f"{name}_tool", "description": "A test tool", "inputSchema": schema}]}
        case "ping":
            return {}
    return None


def main(name, *arguments):
    variables = {key: value for key, value in os.environ.items() if key.startswith("MOCK_")}
    with open(os.path.expanduser("~/mcp-starts.jsonl"), "a", encoding="utf-8") as starts:
        print(json.dumps({"name": name, "arguments": arguments, "variables": variables}), file=starts)
    for request in map(json.loads, sys.stdin):
        if "id" in request and "method" in request:
            result = result_of(request, name)
            unknown = {"error": {"code": -32601, "message": "Method not found"}}
            body = unknown if result is None else {"result": result}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
