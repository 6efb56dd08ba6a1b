"""Running the page: Gradio's settings, signing in, and a clean end."""

import hmac
import os
import signal
import threading
from types import SimpleNamespace
from typing import Annotated, Any, Self

import gradio as gr
from fastapi import Form
from fastapi.security import OAuth2PasswordRequestForm
from starlette.middleware import Middleware

from roadlens.errors import RoadLensError
from roadlens.web import ZERO_GPU, api, guard, page
from roadlens.web.services.host import Host
from roadlens.web.services.workers import MOST_JOBS
from roadlens.web.settings import Settings
from roadlens.web.tabs.photo import photo_heat

FONTS = [
    gr.themes.Font(name) for name in ("system-ui", "PingFang SC", "Microsoft YaHei", "sans-serif")
]
THEME = gr.themes.Base(
    primary_hue="teal", neutral_hue="slate", font=FONTS, font_mono=[gr.themes.Font("monospace")]
)
# Not Gradio's `css`, which would rewrite the rules.
STYLE = (page.STATIC / "style.css").read_text(encoding="utf-8")
HEAD = f'<link rel="icon" href="favicon.ico"><style>{STYLE}</style>'
ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _end_on_signals() -> None:
    """End as on Ctrl+C, which cleans up. A signal that is ignored, as under nohup, stays so."""

    def end(*_: object) -> None:
        for ending in ENDINGS:  # a closing terminal sends its signal twice
            signal.signal(ending, signal.SIG_IGN)
        raise KeyboardInterrupt

    for ending in ENDINGS if threading.current_thread() is threading.main_thread() else ():
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, end)


def _password_only(password: Annotated[str, Form()] = "") -> SimpleNamespace:
    """In place of Gradio's form, which refuses an empty user name."""
    return SimpleNamespace(username="visitor", password=password)


class Server:
    """Leaving the `with` block stops the page and deletes everything that visitors left."""

    def __init__(self, settings: Settings) -> None:
        # Gradio would sum up all past calls with pandas after each one, for a page that is off.
        os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**12))
        self.settings, self.host = settings, Host(settings)
        with gr.Blocks(title="RoadLens", analytics_enabled=False, fill_width=True) as blocks:
            page.build(self.host)
            api.build(self.host)
        self.blocks = blocks.queue(max_size=MOST_JOBS, api_open=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.blocks.close(verbose=False)
        finally:
            self.host.close()

    def _admits(self, name: str, password: str) -> bool:
        return hmac.compare_digest(password.encode(), (self.settings.password or "").encode())

    def launch(self, browser: bool = False) -> Any:
        guard.forbid_downloads()
        _end_on_signals()
        # Inside a Space's frame the page loads the Hub's own header, so no policy is set there.
        policy = not self.blocks.space_id
        front = Middleware(guard.Guard, self.host.storage, self.settings.upload_bytes, policy)
        try:
            app, *_ = self.blocks.launch(
                server_name=self.settings.host,
                server_port=self.settings.port,
                root_path=self.settings.root_path.rstrip("/") or None,
                share=False,
                inbrowser=browser,
                prevent_thread_lock=True,
                auth=self._admits if self.settings.password else None,
                auth_message="The user name may stay empty. 用户名可以留空。",
                max_file_size=self.settings.upload_bytes,
                max_threads=2 * MOST_JOBS,  # so that no call waits before its upload is held
                state_session_capacity=300,
                enable_monitoring=False,
                run_history=False,
                ssr_mode=False,
                mcp_server=False,
                pwa=False,
                footer_links=["api"],
                app_kwargs={"middleware": [front]},
                theme=THEME,
                head=HEAD,
                favicon_path=page.STATIC / "icon.svg",
            )
        except OSError:
            where = f"{self.settings.host}:{self.settings.port or 7860}"
            raise RoadLensError(
                f"Cannot listen on {where}: choose another --port or --host."
            ) from None
        app.dependency_overrides[OAuth2PasswordRequestForm] = _password_only
        # The first visitor then finds the opening example ready, and the heatmaps' imports done.
        if not ZERO_GPU:  # which runs only for a visitor
            first = page.first_state(self.host)
            self.host.workers.submit("heat", photo_heat.handler, self.host, first)
        return self.blocks
