"""Closing what Gradio leaves open: it would fetch addresses, fill the disk and show raw errors."""

import json
import re
from pathlib import Path
from typing import Any, NoReturn

import gradio as gr
from gradio import processing_utils
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roadlens.errors import RoadLensError
from roadlens.web.services.storage import Storage
from roadlens.words import LANGUAGES, word

CLOSED = re.compile(
    r"/file[=/]\s*https?:|/proxy=|/run-history|/process_recording|/deep_link|/vibe-|/profiling/",
    re.IGNORECASE,
)
RESULT = re.compile(r"/files/([0-9a-f]{32}/[^/]+)$")
OWN_HOST_ONLY = b"default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"
MESSAGE_BYTES = 4 * 2**20  # for all but uploads. The largest is a frame of the camera.


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise gr.Error("Upload a file: the server fetches no addresses.", print_exception=False)


def forbid_downloads() -> None:
    """Any input may be sent as a URL, and Gradio downloads it before a handler can object."""
    for name in ("async_ssrf_protected_download", "ssrf_protected_download"):
        assert hasattr(processing_utils, name), "this Gradio downloads in another way"
        setattr(processing_utils, name, _refuse)


def _refusal(key: str, status: int) -> Response:
    return PlainTextResponse("\n".join(word(key, language) for language in LANGUAGES), status)


def _at_most(size: int, receive: Receive) -> Receive:
    """A request need not say its length beforehand."""

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size -= len(message.get("body", b""))
        if size < 0:
            raise HTTPException(413, word("not-served"))
        return message

    return counted


class Guard:
    """Stands in front of Gradio's routes."""

    def __init__(self, app: ASGIApp, storage: Storage, upload_bytes: int, policy: bool) -> None:
        self.app, self.storage, self.upload_bytes, self.policy = app, storage, upload_bytes, policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, path = Headers(scope=scope), scope["path"]
        uploading = path.rstrip("/").endswith("/gradio_api/upload") and scope["method"] == "POST"
        size = int(headers.get("content-length", self.upload_bytes if uploading else MESSAGE_BYTES))
        app, receive = self.app, _at_most(size, receive)
        if CLOSED.search(path):
            app = _refusal("not-served", 403)
        elif uploading:
            return await self._upload(size, scope, receive, send)
        elif size > MESSAGE_BYTES:
            app = _refusal("not-served", 413)
        elif result := RESULT.search(path):
            file = Path(self.storage.root, result[1])
            scope = scope | {"path": f"/gradio_api/file={file.as_posix()}"}  # type: ignore[operator]
            app = app if file.is_file() else _refusal("result-gone", 404)

        opened_in_browser, redirected = headers.get("accept", "").startswith("text/html"), False

        async def amended(message: Message) -> None:
            """Keeps the browser to this host, and leads whoever is not signed in to the form."""
            nonlocal redirected
            if message.get("status") == 401 and opened_in_browser:
                redirected, up = True, "../" * (path.count("/") - 1)
                await RedirectResponse(up or "./")(scope, receive, send)
            if message["type"] == "http.response.start" and self.policy:
                added = (b"content-security-policy", OWN_HOST_ONLY)
                message["headers"] = [*message.get("headers", ()), added]
            if not redirected:
                await send(message)

        await app(scope, receive, amended)

    async def _upload(self, size: int, scope: Scope, receive: Receive, send: Send) -> None:
        stored = False

        async def counted(message: Message) -> None:
            """Gradio answers with the list of the files that it has stored."""
            nonlocal stored
            stored |= message.get("status") == 200
            for name in json.loads(message["body"]) if stored and "body" in message else ():
                self.storage.received(name)
            await send(message)

        try:
            # Signing in comes first, since making room deletes other visitors' files.
            signed_in = await scope["app"].is_authenticated(Request(scope))
            with self.storage.receiving(size * signed_in):
                await self.app(scope, receive, counted)
        except RoadLensError:
            await _refusal("server-full", 507)(scope, receive, send)
