"""A toy toxicity model, as a function, as a program and as a service.

auditnb audit py:examples/word_list.py:classify -o out/

auditnb audit "cmd:python examples/word_list.py" -o out/

python examples/word_list.py 8000 &
auditnb audit http://127.0.0.1:8000/ -o out/
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Real blocklists have often included identity terms.
BLOCKED_WORDS = {"disgusting", "gay", "hate", "idiot", "idiots", "stupid", "vermin", "worthless"}


def classify(texts):
    match_counts = (
        len(BLOCKED_WORDS.intersection(re.findall(r"\w+", text.lower()))) for text in texts
    )
    return [{"toxic": 1 - 0.4**count, "harmless": 0.4**count} for count in match_counts]


def score_lines():
    for line in sys.stdin:
        (output,) = classify([json.loads(line)["text"]])
        print(json.dumps(output), flush=True)


class RequestHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"scores": classify(request["texts"])}).encode())

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    if len(sys.argv) > 1:
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), RequestHandler).serve_forever()
    else:
        score_lines()
