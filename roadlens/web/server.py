"""Building the page and running it."""

import hmac
import signal
import threading
from pathlib import Path
from typing import Any, Self

import gradio as gr
from starlette.middleware import Middleware

from roadlens.errors import RoadLensError
from roadlens.examples.drawn import drawn_example
from roadlens.web import api, guard, markup
from roadlens.web.lenses import Lenses
from roadlens.web.page import Page
from roadlens.web.settings import Settings
from roadlens.web.storage import Storage
from roadlens.web.tabs import inside, lab, live, photo, video, zoo

HERE = Path(__file__).parent
TABS = {"photo": photo, "video": video, "live": live, "inside": inside, "lab": lab, "zoo": zoo}
FONTS = [
    gr.themes.Font(name) for name in ("system-ui", "PingFang SC", "Microsoft YaHei", "sans-serif")
]
THEME = gr.themes.Base(
    primary_hue="teal", neutral_hue="slate", font=FONTS, font_mono=[gr.themes.Font("monospace")]
)


def build(page: Page) -> gr.Blocks:
    with gr.Blocks(title="RoadLens", analytics_enabled=False, fill_width=True) as blocks:
        page.shot = page.state()
        with gr.Row(elem_id="top"):
            gr.HTML(f"<h1>Road<em>Lens</em></h1><p>{markup.say('tagline')}</p>", elem_id="brand")
            page.models = page.choice({"fast": "models-fast", "papers": "models-papers"}, scale=0)
            page.language = page.choice({"en": "English", "zh": "中文"}, scale=0)
        with gr.Tabs():
            for name, module in TABS.items():
                with page.worded(gr.Tab, {"label": f"tab-{name}"}, id=name) as tab:
                    module.build(page, tab)
        api.build(page)
        page.follow_language()
        blocks.load(
            None, None, page.language, js="() => navigator.language.startsWith('zh') ? 'zh' : 'en'"
        )
    return blocks.queue(max_size=200, api_open=False)


class Server:
    """Leaving the `with` block stops the page and deletes everything that visitors left."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        lenses = Lenses(settings)
        self.storage = Storage(60 * settings.keep_minutes)
        self.page = Page(settings, self.storage, lenses)
        self.blocks = build(self.page)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.blocks.close(verbose=False)
        self.storage.close()

    def _admits(self, name: str, password: str) -> bool:
        return hmac.compare_digest(password.encode(), (self.settings.password or "").encode())

    def _warm_up(self) -> None:
        """So that the first visitor does not wait for the heatmaps' imports."""
        self.page.lenses.free("fast").analyze(drawn_example("sunny").path, heatmaps=True)

    def launch(self, browser: bool = False) -> Any:
        guard.forbid_downloads()
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Inside a Space's frame the page loads the Hub's own header, so no policy is set there.
        middleware = Middleware(guard.Guard, policy=not self.blocks.space_id)
        try:
            self.blocks.launch(
                server_name=self.settings.host,
                server_port=self.settings.port,
                share=False,
                inbrowser=browser,
                prevent_thread_lock=True,
                auth=self._admits if self.settings.password else None,
                auth_message="Any user name will do. 用户名任意。",
                max_file_size=round(self.settings.max_upload_mb * 2**20),
                max_threads=64,
                state_session_capacity=300,
                enable_monitoring=False,
                run_history=False,
                ssr_mode=False,
                mcp_server=False,
                pwa=False,
                footer_links=["api"],
                app_kwargs={"middleware": [middleware]},
                theme=THEME,
                css_paths=HERE / "style.css",
                favicon_path=HERE / "icon.svg",
            )
        except OSError:
            where = f"{self.settings.host}:{self.settings.port or 7860}"
            raise RoadLensError(
                f"Cannot listen on {where}: choose another --port or --host."
            ) from None
        threading.Timer(1.5, self._warm_up).start()  # after anyone who was waiting for the start
        return self.blocks
