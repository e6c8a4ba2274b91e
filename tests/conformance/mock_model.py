"""A scripted model behind the four APIs that the agents speak.

`mock_model.py SCRIPT LOG COMMAND...` serves on loopback for as long as COMMAND runs. SCRIPT is a JSON list
of steps: a text, or `[tool, arguments]`. Each request that offers tools takes the next step; side requests
(titles, routing) and those past the end get "ok". Every request is appended to LOG.
"""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8099  # free, since the network is the test's own
URL = f"http://127.0.0.1:{PORT}"


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def anthropic(step, request):
    if isinstance(step, str):
        block, stop = {"type": "text", "text": step}, "end_turn"
        opening, delta = block | {"text": ""}, {"type": "text_delta", "text": step}
    else:
        opening = {"type": "tool_use", "id": new_id("toolu"), "name": step[0], "input": {}}
        block, stop = opening | {"input": step[1]}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    usage = {"input_tokens": 5, "output_tokens": 5}
    message = {"type": "message", "id": new_id("msg"), "role": "assistant", "usage": usage}
    message["model"] = request["model"]
    if not request.get("stream"):
        return message | {"content": [block], "stop_reason": stop}
    return [
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": opening},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(step, request):
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    else:
        namespace, _, name = step[0].rpartition("/")
        item = {"name": name, "call_id": new_id("call")} | ({"namespace": namespace} if namespace else {})
        if isinstance(step[1], str):
            item |= {"type": "custom_tool_call", "input": step[1]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step[1])}
    response = {"id": new_id("resp"), "usage": {"input_tokens": 5, "output_tokens": 5, "total_tokens": 10}}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item | {"id": new_id("item")}},
        {"type": "response.completed", "response": response},
    ]


def chat(step, request):
    if isinstance(step, str):
        message, stop = {"content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        message, stop = {"content": None, "tool_calls": [call]}, "tool_calls"
    streamed = request.get("stream")
    choice = {"index": 0, "finish_reason": stop}
    choice["delta" if streamed else "message"] = message | {"role": "assistant"}
    usage = {"prompt_tokens": 5, "completion_tokens": 5, "total_tokens": 10}
    reply = {"id": new_id("chat"), "created": 0, "model": "mock", "choices": [choice], "usage": usage}
    if streamed:
        return [reply | {"object": "chat.completion.chunk"}, "[DONE]"]
    return reply | {"object": "chat.completion"}


def gemini(step, request):
    part = {"text": step} if isinstance(step, str) else {"functionCall": {"name": step[0], "args": step[1]}}
    return {
        "candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}],
        "usageMetadata": {"promptTokenCount": 5, "candidatesTokenCount": 5, "totalTokenCount": 10},
    }


APIS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":generateContent": gemini,
    ":streamGenerateContent": lambda step, request: [gemini(step, request)],
}
COUNTERS = {"/count_tokens": {"input_tokens": 5}, ":countTokens": {"totalTokens": 5}}


def event(data):
    name = f"event: {data['type']}\n" if isinstance(data, dict) and "type" in data else ""
    return f"{name}data: {data if isinstance(data, str) else json.dumps(data)}\n\n"


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        path = self.path.partition("?")[0]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for ending, reply in COUNTERS.items():
            if path.endswith(ending):
                return self.send(reply)
        for ending, api in APIS.items():
            if path.endswith(ending):
                request = json.loads(body)
                return self.send(api(self.server.step_for(request), request))
        return self.send_error(404)

    def send(self, reply):
        streamed = isinstance(reply, list)
        data = ("".join(map(event, reply)) if streamed else json.dumps(reply)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if streamed else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, steps, log):
        super().__init__(("127.0.0.1", PORT), Model)
        self.steps, self.log, self.lock = steps, log, threading.Lock()

    def step_for(self, request):
        with self.lock, open(self.log, "a", encoding="utf-8") as log:
            print(json.dumps(request), file=log)
            return self.steps.pop(0) if self.steps and request.get("tools") else "ok"


def main(script, log, *command):
    server = Server(json.loads(Path(script).read_text(encoding="utf-8")), log)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
