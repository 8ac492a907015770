"""A server for the tests. `routes.json` says what it does for each path."""

import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

with open("routes.json") as file:
    ROUTES = json.load(file)
kept, warm = [], set()


def note(entry):
    if "JOURNAL" in os.environ:
        with open(os.environ["JOURNAL"], "a") as journal:
            print(
                json.dumps({"pid": os.getpid(), "cores": len(os.sched_getaffinity(0)), **entry}),
                file=journal,
            )


def work():
    while time.thread_time() < 0.003:
        pass
    note({"line": "thread"})


class Handler(BaseHTTPRequestHandler):
    protocol_version = ROUTES.get("protocol", "HTTP/1.0")
    disable_nagle_algorithm = True
    answered = 0

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        note({"line": f"{self.command} {self.path}", "body": body, "headers": dict(self.headers)})
        route = ROUTES.get(self.path, {"status": 404})
        Handler.answered += 1
        if Handler.answered == route.get("dies_at"):
            print("out of luck", file=sys.stderr)
            os._exit(3)
        if Handler.answered == route.get("raises_at"):
            raise RuntimeError("only this request")
        if Handler.answered % route.get("every", 1) == 0:
            time.sleep(route.get("sleeps", 0))
        if self.path not in warm:
            warm.add(self.path)
            time.sleep(route.get("first_sleeps", 0))
        if "threads" in route:
            threads = [threading.Thread(target=work) for _ in range(route["threads"])]
            for step in (threading.Thread.start, threading.Thread.join):
                list(map(step, threads))
        if "child" in route:
            subprocess.run([sys.executable, "-S", "-c", route["child"]], check=True)
        kept[:] = kept or ([b"x" * route["keeps"]] if "keeps" in route else [])
        self.send_response(
            route.get("status", 200) if Handler.answered > route.get("after", 0) else 503
        )
        self.send_header("Location", route.get("location", "/"))
        self.send_header("Content-Length", str(route.get("size", 2)))
        self.end_headers()
        self.wfile.write(b"x" * route.get("sends", route.get("size", 2)))
        if "hangs_up" in route:
            time.sleep(route["hangs_up"])
            self.close_connection = True

    do_GET = do_POST = do_PUT = answer


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
