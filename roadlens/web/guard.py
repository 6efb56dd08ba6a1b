"""Closing what Gradio leaves open: it would fetch addresses that visitors name."""

import re
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any, NoReturn

import gradio as gr
from gradio import processing_utils
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope

Message = MutableMapping[str, Any]
CLOSED = re.compile(
    r"/file[=/]\s*https?:|/proxy=|/run-history|/process_recording|/deep_link|/vibe-|/profiling/",
    re.IGNORECASE,
)
OWN_HOST_ONLY = b"default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise gr.Error("Upload a file: the server fetches no addresses.", print_exception=False)


def forbid_downloads() -> None:
    """Any input may be sent as a URL, and Gradio downloads it before a handler can object."""
    for name in ("async_ssrf_protected_download", "ssrf_protected_download"):
        assert hasattr(processing_utils, name), "this Gradio downloads in another way"
        setattr(processing_utils, name, _refuse)


class Guard:
    """Refuses the routes that the page does not use, and keeps the browser to this host."""

    def __init__(self, app: ASGIApp, policy: bool) -> None:
        self.app, self.policy = app, policy

    async def __call__(
        self, scope: Scope, receive: Receive, send: Callable[[Message], Awaitable[None]]
    ) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = (b"content-security-policy", OWN_HOST_ONLY)
                message["headers"] = [*message.get("headers", ()), added]
            await send(message)

        closed = scope["type"] == "http" and CLOSED.search(scope["path"])
        app = PlainTextResponse("RoadLens does not serve this.", 403) if closed else self.app
        await app(scope, receive, with_policy if self.policy else send)
