"""GitHub's and GitLab's APIs and a private git remote, played on loopback.

Paths, statuses and limits follow the two APIs' documentation.
"""

import base64
import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "ghs_only-for-loopback"
JOB_TOKEN = "job-only-for-loopback"
BOT = "github-actions[bot]"
GITLAB_USER = 77
REPOSITORY = "owner/project"
_GITHUB = f"/api/v3/repos/{REPOSITORY}"
_GITLAB = "/api/v4/projects/(?:5|owner%2Fproject)/merge_requests"


@dataclass
class Fault:
    """The answer to the next `times` requests of a method. No status drops the connection."""

    method: str
    status: int | None
    headers: dict = field(default_factory=dict)
    message: str = "refused"
    stored: bool = False
    times: int = 1


class Forge:
    def __init__(self, tls=None):
        self.comments, self.issues, self.pulls, self.parents = [], [], [], {}
        self.faults, self.requests = [], []
        self.token, self.login, self.git_root = TOKEN, BOT, None
        self._ids = iter(range(1000, 10**6))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forge = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def methods(self):
        return [method for method, _ in self.requests]

    @property
    def own(self):
        return [each for each in self.comments if each["user"]["login"] == self.login]

    @property
    def body(self):
        (only,) = self.own
        return only["body"]

    def add_comment(self, body, login=None, number=7):
        author = {"id": 1 if login else GITLAB_USER}
        user = {"login": login or self.login}
        entry = {"id": next(self._ids), "on": number, "body": body, "user": user, "author": author}
        self.comments.append(entry)
        return entry

    def answer(self, method, path, query, fields):
        if len(fields.get("body", "")) > 65536:
            return 422, {"message": "Body is too long (maximum is 65536 characters)"}
        routes = {
            rf"{_GITHUB}/issues/(\d+)/comments|{_GITLAB}/(\d+)/notes": self._thread,
            rf"{_GITHUB}/issues/comments/(\d+)|{_GITLAB}/\d+/notes/(\d+)": self._comment,
            rf"{_GITHUB}/issues(?:/(\d+))?": self._issue,
            rf"{_GITHUB}/pulls(?:/(\d+))?|{_GITLAB}/(\d+)": self._pull,
            rf"{_GITHUB}/commits/(\w+)": self._commit,
            r"/api/(v3|v4)/user": self._user,
        }
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern, path):
                return route(method, next(filter(None, match.groups()), None), query, fields)
        return 404, {"message": "Not Found"}

    def _thread(self, method, number, query, fields):
        if method == "POST":
            return 201, self.add_comment(fields["body"], number=int(number))
        return 200, [each for each in self.comments if each["on"] == int(number)]

    def _comment(self, method, key, query, fields):
        (comment,) = [each for each in self.comments if each["id"] == int(key)]
        if method == "DELETE":
            self.comments.remove(comment)
            return 204, None
        comment.update(fields)
        return 200, comment

    def _issue(self, method, number, query, fields):
        if method == "GET":
            return 200, [each for each in self.issues if each["state"] == query["state"]]
        if method == "POST":
            new = {"number": next(self._ids), "state": "open", "user": {"login": self.login}}
            self.issues.append(new | fields)
            return 201, self.issues[-1]
        (issue,) = [each for each in self.issues if each["number"] == int(number)]
        issue.update(fields)
        return 200, issue

    def _pull(self, method, number, query, fields):
        if number:
            return 200, next(each for each in self.pulls if each["number"] == int(number))
        return 200, [each for each in self.pulls if each["head"]["label"] == query["head"]]

    def _commit(self, method, commit, query, fields):
        if commit not in self.parents:
            return 422, {"message": "No commit found for SHA"}
        return 200, {"sha": commit, "parents": [{"sha": each} for each in self.parents[commit]]}

    def _user(self, method, version, query, fields):
        if version == "v3" and self.token.startswith("ghs_"):
            return 403, {"message": "Resource not accessible by integration"}
        return 200, {"id": GITLAB_USER, "login": self.login}


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        forge, url = self.server.forge, urlsplit(self.path)
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not url.path.startswith("/api/"):
            return self._git(forge, url, content)
        forge.requests.append((self.command, url.path))
        gitlab = url.path.startswith("/api/v4")
        shown = self.headers["PRIVATE-TOKEN" if gitlab else "Authorization"]
        reading_job = gitlab and self.command == "GET" and self.headers["JOB-TOKEN"] == JOB_TOKEN
        if not reading_job and shown != (forge.token if gitlab else f"Bearer {forge.token}"):
            return self._json(401, {"message": "Bad credentials"})
        if self.command == ("PATCH" if gitlab else "PUT"):
            return self._json(404, {"message": "Not Found"})
        query = dict(parse_qsl(url.query))
        fault = next((f for f in forge.faults if f.method == self.command and f.times), None)
        if fault is None or fault.stored:
            status, reply = forge.answer(self.command, url.path, query, json.loads(content or "{}"))
        if fault:
            fault.times -= 1
            return fault.status and self._json(
                fault.status, {"message": fault.message}, fault.headers
            )
        if not isinstance(reply, list):
            return self._json(status, reply)
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f"{forge.url}{url.path}?{urlencode(query | {'page': page + 1})}"
        link = {"Link": f'<{following}>; rel="next"'} if len(reply) > size * page else {}
        return self._json(status, reply[size * (page - 1) : size * page], link)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = handle_any

    def _git(self, forge, url, content):
        login = base64.b64encode(f"x-access-token:{forge.token}".encode()).decode()
        if self.headers.get_all("Authorization") != [f"Basic {login}"]:
            return self._reply(401, b"", {"WWW-Authenticate": 'Basic realm="git"'})
        cgi = {
            "GIT_PROJECT_ROOT": str(forge.git_root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "token",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=content, env=os.environ | cgi, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._reply(int(headers.pop("Status", "200")[:3]), body, headers)

    def _json(self, status, reply, headers=()):
        self._reply(status, b"" if reply is None else json.dumps(reply).encode(), dict(headers))

    def _reply(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
