"""Other people's models, through transformers: semantic segmenters and zero-shot classifiers."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from zoo.errors import ModelError
from zoo.predictors.base import FromBytes, Part, Segmenter, WeatherModel
from zoo.predictors.road import road_label, road_margin
from zoo.runtime import ops
from zoo.store.config import ModelConfig, Preprocessing
from zoo.store.sources import locate

try:
    import transformers
except ImportError:
    raise ModelError(
        'This model needs the transformers extra: run `pip install ".[transformers]"`.'
    ) from None

PROMPTS = {
    "sunny": "a photo taken on a sunny day, with blue sky and shadows",
    "cloudy": "a photo taken on a cloudy day, with an overcast sky",
    "rainy": "a photo taken on a rainy day, with wet ground",
    "foggy": "a photo taken on a foggy day, with low visibility",
    "snowy": "a photo taken on a snowy day, with snow on the ground",
}
INDOORS = "a photo of a room, taken indoors"
MASK_CLASSIFIERS = ("maskformer", "mask2former")


def _local(auto: Any, folder: Path, **options: Any) -> Any:
    try:
        return auto.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True, **options
        )
    except SafetensorError:
        raise ModelError(
            f"The weights in {folder} are cut off or damaged: fetch them again."
        ) from None
    except (OSError, ValueError, KeyError, RuntimeError) as error:
        cause = str(error).strip().split("\n")[0].split(". ")[0].rstrip(".")
        raise ModelError(f"transformers cannot load {folder}: {cause}.") from None


def pretrained(auto: str, name: str | Path) -> Any:
    """A transformers model from safetensors, with no remote code and no weight left random."""
    folder = locate(name)
    if not any(folder.glob("*.safetensors")):
        raise ModelError(f"{name} has no safetensors, and RoadLens reads no other kind of weights.")
    options = {"use_safetensors": True, "output_loading_info": True, "dtype": torch.float32}
    network, report = _local(getattr(transformers, auto), folder, **options)
    if missing := report["missing_keys"]:
        raise ModelError(f"The weights of {name} lack {min(missing)}.")
    return network.eval().requires_grad_(False)


def _preprocessing(folder: Path) -> Preprocessing:
    processor = _local(transformers.AutoImageProcessor, folder)
    cropped = getattr(processor, "do_center_crop", False)
    size = dict(processor.crop_size if cropped else processor.size)
    edge = size.get("shortest_edge") or 512
    normalised = getattr(processor, "do_normalize", True)
    return Preprocessing(
        size=(size.get("width") or edge, size.get("height") or edge),
        mean=processor.image_mean if normalised else (0, 0, 0),
        std=processor.image_std if normalised else (1, 1, 1),
    )


def foreign_config(folder: Path) -> ModelConfig:
    theirs = _local(transformers.AutoConfig, folder)
    common: dict[str, Any] = {
        "architecture": "transformers",
        "options": {"type": theirs.model_type},
    }
    if type(theirs) in transformers.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING:
        common |= {"task": "weather", "classes": list(PROMPTS)}
    elif theirs.model_type in MASK_CLASSIFIERS or any(
        "SemanticSegmentation" in name for name in theirs.architectures or ()
    ):
        common |= {"task": "segmenter", "classes": [v for _, v in sorted(theirs.id2label.items())]}
    else:
        raise ModelError(
            f"{folder} is neither a semantic segmenter nor a zero-shot image classifier."
        )
    return ModelConfig(preprocessing=_preprocessing(folder), **common)


class ForeignSegmenter(Segmenter):
    def parts(self) -> dict[str, Part]:
        road = road_label(self.config.classes, self.folder)

        def forward(network: nn.Module, x: Tensor) -> tuple[Tensor]:
            out = network(pixel_values=x)
            if "logits" in out:
                return (road_margin(out.logits, road),)
            classes = out.class_queries_logits.softmax(2)[..., :-1]
            chances = torch.einsum("nqc,nqhw->nchw", classes, out.masks_queries_logits.sigmoid())
            return (road_margin(chances, road),)

        return {"model": Part(forward, ())}

    def module(self, part: Part, eight_bit: bool = False) -> nn.Module:
        kind = "Universal" if self.config.options["type"] in MASK_CLASSIFIERS else "Semantic"
        network = pretrained(f"AutoModelFor{kind}Segmentation", self.folder)
        return FromBytes(network, self.config.preprocessing, part.forward)


class ZeroShot(nn.Module):
    """The picture tower of a CLIP-like model, against prompts that are embedded once."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = pretrained("AutoModelForZeroShotImageClassification", folder)
        padding = "max_length" if "siglip" in self.model.config.model_type else True
        tokenizer = _local(transformers.AutoTokenizer, folder)
        tokens = tokenizer([*PROMPTS.values(), INDOORS], padding=padding, return_tensors="pt")
        prompts = self.model.get_text_features(**tokens).pooler_output
        scale = self.model.logit_scale.exp() if hasattr(self.model, "logit_scale") else 100.0
        self.prompts = nn.Parameter(scale * nn.functional.normalize(prompts), requires_grad=False)
        self.model.text_model = None

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        seen = self.model.get_image_features(pixel_values=x).pooler_output
        logits = nn.functional.normalize(seen) @ self.prompts.T
        return logits[:, :-1], logits[:, :-1].logsumexp(1) - logits[:, -1]


class ZeroShotWeather(WeatherModel):
    def parts(self) -> dict[str, Part]:
        return {"model": Part(lambda network, x: network(x), ())}

    def module(self, part: Part, eight_bit: bool = False) -> nn.Module:
        return FromBytes(ZeroShot(self.folder), self.config.preprocessing, part.forward)

    def classify(self, frames: Tensor, margins: Tensor) -> tuple[Tensor, Tensor, None]:
        size = self.config.preprocessing.input_size(frames.shape[2], frames.shape[1])
        logits, outdoors = self.graphs["model"](ops.resize(frames, *size))
        return logits.softmax(1), outdoors.sigmoid(), None
