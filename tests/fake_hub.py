"""As much of the Hub's HTTP interface as huggingface_hub uses to publish and pull."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlparse

TOKEN = "hf_test"


class Hub:
    def __init__(self):
        self.commits = {}  # repository -> commit -> path -> bytes
        self.created, self.blobs, self.requests = {}, {}, []
        self.gated, self.cut_off = set(), set()

    def files(self, repository, revision="main"):
        commits = self.commits[repository]
        sha = list(commits)[-1] if revision == "main" else revision
        return sha, commits.get(sha)

    def handler(self):
        return type("Handler", (Handler,), {"hub": self})


class Handler(BaseHTTPRequestHandler):
    hub: Hub

    def log_message(self, *_):
        pass

    def answer(self, content, status=200, headers=None, sent=None):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[:sent])

    def refuse(self, status, code):
        self.answer({"error": code}, status, {"X-Error-Code": code})

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self):
        path = unquote(urlparse(self.path).path)
        self.hub.requests.append(path)
        match = re.fullmatch(
            r"(?:/api/models)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?", path
        )
        repository, action, revision, name = match.groups() if match else (None,) * 4
        if repository not in self.hub.commits:
            return self.refuse(404, "RepoNotFound")
        if repository in self.hub.gated and action == "resolve":  # its listing is public
            return self.refuse(403, "GatedRepo")
        sha, files = self.hub.files(repository, revision or "main")
        if files is None:
            return self.refuse(404, "RevisionNotFound")
        if action == "tree":
            return self.answer(
                [
                    {"type": "file", "path": n, "size": len(c), "oid": hashlib.sha1(c).hexdigest()}
                    for n, c in files.items()
                ]
            )
        if action != "resolve":
            return self.answer(
                {"id": repository, "sha": sha, "siblings": [{"rfilename": n} for n in files]}
            )
        if name not in files:
            return self.refuse(404, "EntryNotFound")
        content = files[name]
        headers = {"X-Repo-Commit": sha, "ETag": f'"{hashlib.sha1(content).hexdigest()}"'}
        short = (
            repository in self.hub.cut_off
            and self.command == "GET"
            and name.endswith("safetensors")
        )
        return self.answer(content[:1000] if short else content, headers=headers)

    do_HEAD = do_GET

    def do_PUT(self):
        self.hub.blobs[self.path.rpartition("/")[2]] = self.body()
        self.answer({})

    def do_POST(self):
        path, body, origin = urlparse(self.path).path, self.body(), f"http://{self.headers['Host']}"
        if path == "/api/validate-yaml":
            return self.answer({"errors": [], "warnings": []})
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.answer({"error": "Invalid username or password."}, 401)
        if path == "/api/repos/create":
            request = json.loads(body)
            repository = f"{request['organization']}/{request['name']}"
            self.hub.created[repository] = request
            self.hub.commits.setdefault(repository, {"0" * 40: {}})
            return self.answer(
                {"url": f"{origin}/{'spaces/' * (request.get('type') == 'space')}{repository}"}
            )
        if "/preupload/" in path:
            files = json.loads(body)["files"]
            modes = [
                {
                    "path": f["path"],
                    "uploadMode": "lfs" if f["size"] > 10**6 else "regular",
                    "shouldIgnore": False,
                }
                for f in files
            ]
            return self.answer({"files": modes})
        if path.endswith("/info/lfs/objects/batch"):
            wanted = json.loads(body)["objects"]
            objects = [
                o | {"actions": {"upload": {"href": f"{origin}/lfs/{o['oid']}"}}} for o in wanted
            ]
            return self.answer({"transfer": "basic", "objects": objects})
        repository = re.fullmatch(r"/api/\w+/(.+)/commit/main", path)[1]
        files = dict(self.hub.files(repository)[1])
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "lfsFile":
                files[line["value"]["path"]] = self.hub.blobs[line["value"]["oid"]]
        sha = hashlib.sha1(body).hexdigest()
        self.hub.commits[repository][sha] = files
        return self.answer({"commitUrl": f"{origin}/{repository}/commit/{sha}", "commitOid": sha})
