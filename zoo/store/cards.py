"""A model's card, generated from its config."""

from pathlib import Path

from zoo.store.config import ModelConfig
from zoo.store.folder import WEIGHTS
from zoo.store.sources import OWN_IDS

PIPELINES = {
    "detector": "object-detection",
    "segmenter": "image-segmentation",
    "weather": "image-classification",
}
LICENSE = "LICENSE.md"  # the Hub takes only this name, LICENSE or a URL
FIGURE_HEADINGS = ("Test set (pictures)", "Measure", "Value")


def figure_rows(config: ModelConfig) -> list[tuple[str, str, str]]:
    """Rows under `FIGURE_HEADINGS`."""
    return [
        (f"{data} ({figures.get('pictures', 0):,.0f})", measure, f"{value:.3f}")
        for data, figures in config.figures.items()
        for measure, value in figures.items()
        if measure != "pictures"
    ]


def write_card(config: ModelConfig, folder: Path, name: str | None = None) -> None:
    from huggingface_hub import EvalResult, ModelCardData

    name, about = name or config.training.get("recipe") or folder.name, config.about
    results = [
        EvalResult(PIPELINES[config.task], data, data, measure.replace(" ", "_"), value)
        for data, figures in config.figures.items()
        for measure, value in figures.items()
        if measure != "pictures"
    ]
    metadata = ModelCardData(
        model_name=name,
        library_name="roadlens",
        pipeline_tag=PIPELINES[config.task],
        license="other",
        license_name="see-terms",
        license_link=LICENSE,
        base_model=about.base_model,
        tags=["roadlens", config.architecture],
        eval_results=results or None,
    )
    table = [f"| {' | '.join(FIGURE_HEADINGS)} |", "|---|---|---|"]
    table += [f"| {' | '.join(row)} |" for row in figure_rows(config)]
    table += [f"\n![{plot.stem}]({plot.name})" for plot in sorted(folder.glob("*.png"))]
    size = (folder / WEIGHTS).stat().st_size / 1e6
    source, others = (name, "or a folder") if name in OWN_IDS else (".", "this folder, or its path")
    sections = {
        "Use": f'```python\nimport roadlens\n\nlens = roadlens.Lens({config.task}="{source}")'
        f'  # {others}, or owner/repo\nscene = lens.analyze("street.jpg")\n```\n\n'
        f"{len(config.classes)} classes, {size:.1f} MB. It is a demo, not a driving aid.",
        "Figures": "Measured by `roadlens evaluate` on the stored weights.\n\n" + "\n".join(table)
        if results
        else "Not measured yet: run `roadlens evaluate --save` on this folder.",
        "Known failures": "\n".join(f"- {line}" for line in about.failures),
        "Data": "\n".join(f"- {line}" for line in about.credits),
        "Terms": about.terms,
    }
    body = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items() if text)
    card = f"---\n{metadata.to_yaml()}\n---\n\n# {name}\n\n{about.summary}\n{body}"
    (folder / "README.md").write_text(card, encoding="utf-8")
    (folder / LICENSE).write_text(f"{about.terms}\n", encoding="utf-8")


def card_files(config: ModelConfig, folder: Path) -> dict[str, bytes]:
    """A folder's card and terms as the Hub wants them.

    The first release's folders have no file of terms, and their cards link to themselves instead.
    """
    files = {LICENSE: f"{config.about.terms}\n".encode()}
    files |= {n: (folder / n).read_bytes() for n in (LICENSE, "README.md") if (folder / n).exists()}
    link = b"license_link: "
    return {n: c.replace(link + b"README.md", link + LICENSE.encode()) for n, c in files.items()}
