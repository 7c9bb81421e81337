"""A scripted model provider on loopback, and builders of its response steps."""

import json
from http.server import BaseHTTPRequestHandler

from tests.support.canaries import CANARIES


def make_text_step(text=f"Done: {CANARIES['reply']}."):
    return 200, {"content": text}


def make_tool_call_step(tool, **args):
    return 200, {
        "tool_calls": [{"index": 0, "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}]
    }


def make_error_step(status, code, message):
    return status, {"error": {"message": message, "type": code, "code": code}}


class MockProviderHandler(BaseHTTPRequestHandler):
    """OpenAI chat-completions mock: serves `server.script` in order and repeats the last step."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        script, request_index = self.server.script, self.server.served
        self.server.served += 1
        status, data = script[min(request_index, len(script) - 1)]
        if status == 200:
            data = json.loads(json.dumps(data))
            for tool_call in data.get("tool_calls", []):
                tool_call["id"] = f"call_{request_index:04}"
            end = {"delta": {}, "finish_reason": "tool_calls" if "tool_calls" in data else "stop"}
            chunks = [
                {"choices": [{"delta": data}]},
                {"choices": [end], "usage": {"prompt_tokens": 900, "completion_tokens": 20}},
            ]
            body = (
                "".join(f"data: {json.dumps({'id': f'resp-{request_index}', **c})}\n\n" for c in chunks)
                + "data: [DONE]\n\n"
            )
        else:
            body = json.dumps(data).replace("{KEY}", self.headers.get("Authorization", "").split(" ")[-1])
        self.send_response(status)
        self.send_header("Content-Type", "text/event-stream" if status == 200 else "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
