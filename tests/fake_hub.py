"""As much of the Hub's HTTP interface as huggingface_hub uses to publish and pull.

It keeps the rules that the Hub documents for cards, for repositories that exist, and for privacy.
"""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlparse

import yaml
from huggingface_hub import SpaceHardware

TOKEN = "hf_test"
COLOURS = "red yellow green blue indigo purple pink gray".split()
HARDWARE = [kind.value for kind in SpaceHardware]


def card_errors(text, kind):
    front = re.match(r"---\r?\n(.*?)\n---", text, re.DOTALL)
    card = yaml.safe_load(front[1]) if front else {}
    results = [result for entry in card.get("model-index", []) for result in entry["results"]]
    rules = {
        "license_link": re.fullmatch(
            r"LICENSE(\.md)?|https://\S+", card.get("license_link", "LICENSE")
        ),
        "license_name": re.fullmatch(r"[a-z0-9.-]+", card.get("license_name", "none")),
        "base_model": re.fullmatch(r"[\w.-]+/[\w.-]+", card.get("base_model", "no/base")),
        "model-index": all(
            r["task"]["type"]
            and {"name", "type"} <= set(r["dataset"])
            and all({"type", "value"} <= set(metric) for metric in r["metrics"])
            for r in results
        ),
    }
    if kind == "space":
        rules |= {
            "sdk": card.get("sdk") in ("gradio", "docker", "static"),
            "short_description": len(card.get("short_description", "")) <= 60,
            **{key: card.get(key, "red") in COLOURS for key in ("colorFrom", "colorTo")},
        }
    return [{"message": f'"{key}" is not valid'} for key, kept in rules.items() if not kept]


class Hub:
    def __init__(self):
        self.commits = {}  # repository -> commit -> path -> bytes
        self.created = {}  # repository -> its settings
        self.blobs, self.requests = {}, []
        self.gated, self.cut_off = set(), set()

    def files(self, repository, revision="main"):
        commits = self.commits[repository]
        sha = list(commits)[-1] if revision == "main" else revision
        return sha, commits.get(sha)

    def is_private(self, repository):
        return self.created[repository].get("visibility") == "private"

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

    def signed_in(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self):
        path = unquote(urlparse(self.path).path)
        self.hub.requests.append(path)
        match = re.fullmatch(
            r"(?:/api/(?:models|spaces))?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+)/?(.*))?",
            path,
        )
        repository, action, revision, name = match.groups() if match else (None,) * 4
        if repository not in self.hub.commits or (
            self.hub.is_private(repository) and not self.signed_in()
        ):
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
                | {"private": self.hub.is_private(repository)}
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
            errors = card_errors(json.loads(body)["content"], json.loads(body)["repoType"])
            return self.answer({"errors": errors, "warnings": []}, 400 if errors else 200)
        if not self.signed_in():
            return self.answer({"error": "Invalid username or password."}, 401)
        if path == "/api/repos/create":
            request = json.loads(body)
            repository = f"{request['organization'] or 'me'}/{request['name']}"
            url = f"{origin}/{'spaces/' * (request.get('type') == 'space')}{repository}"
            if repository in self.hub.created:  # and its settings stay as they are
                return self.answer({"error": "You already created this repo", "url": url}, 409)
            if request.get("hardware", HARDWARE[0]) not in HARDWARE:
                return self.answer({"error": "Invalid hardware"}, 400)
            self.hub.created[repository] = request
            self.hub.commits[repository] = {"0" * 40: {}}
            return self.answer({"url": url})
        if space := re.fullmatch(r"/api/spaces/(.+)/hardware", path):
            if (hardware := json.loads(body)["flavor"]) not in HARDWARE:
                return self.answer({"error": "Invalid hardware"}, 400)
            self.hub.created[space[1]]["hardware"] = hardware
            return self.answer({"stage": "BUILDING", "hardware": {"requested": hardware}})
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
