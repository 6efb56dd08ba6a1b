"""The Inside tab: each paper's stages on the visitor's picture."""

import gradio as gr

from roadlens.web.page import Page
from roadlens.web.tabs import inside_signs, inside_weather


def build(page: Page, tab: gr.Tab) -> None:
    inside_weather.build(page, tab)
    inside_signs.build(page, tab)
