"""What SigLIP gives a weather model: a second opinion on each label, and features to imitate."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from roadlens.errors import DataError
from roadlens.media.photo import read_photo
from roadlens.training.cache import cached_each
from roadlens.training.distillation.features import DISTILLED_CHANNELS
from roadlens.training.distillation.precision import quickly
from zoo.runtime import ops
from zoo.runtime.devices import choose_device


def siglip_features(name: str, paths: Sequence[Path], cache: Path) -> np.ndarray:
    """Its embedding of each picture, beside two middle layers, which still show light and haze."""
    from zoo.predictors.third_party import pretrained

    device = choose_device(None)
    network = pretrained("AutoModel", name).vision_model.to(device)
    side, depth = network.config.image_size, network.config.num_hidden_layers

    def compute(path: Path) -> np.ndarray:
        picture = ops.resize(torch.from_numpy(read_photo(path))[None], side, side).to(device)
        with quickly(network):
            out = network(picture.permute(0, 3, 1, 2) / 127.5 - 1, output_hidden_states=True)
        middles = [out.hidden_states[n].float().mean(1) for n in (depth // 2, depth * 3 // 4)]
        return torch.cat([out.pooler_output.float(), *middles], dim=1)[0].cpu().numpy()

    return np.stack(cached_each(cache / Path(name).name, paths, compute, "SigLIP features"))


def _standardised(features: np.ndarray) -> np.ndarray:
    return (scale(features.astype(float)) / np.sqrt(features.shape[1])).astype(np.float32)


def probe(features: np.ndarray, labels: Sequence[str]) -> dict[str, np.ndarray]:
    """Each label's probability in each picture, from a linear probe of those that have a label.

    The probe is too stiff to learn a wrong label, so it disagrees with those.
    """
    x, given = _standardised(features), np.array(labels)
    fitted = LogisticRegression(alpha=1 / 8, max_iter=300).fit(x[given != ""], given[given != ""])
    return dict(zip(fitted.classes_.tolist(), fitted.predict_proba(x).T, strict=True))


def principal_components(features: np.ndarray) -> np.ndarray:
    """What the student imitates. The total variance is one."""
    if len(features) < DISTILLED_CHANNELS:
        raise DataError(f"data.teacher needs at least {DISTILLED_CHANNELS} training pictures.")
    components = PCA(DISTILLED_CHANNELS, random_state=0).fit_transform(_standardised(features))
    return components / np.sqrt(components.var(0).sum())
