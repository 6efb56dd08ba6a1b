"""What SigLIP gives a weather model: a second opinion on each label, and hints."""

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
from roadlens.training.distillation.features import HINT_CHANNELS
from roadlens.training.distillation.precision import quickly
from zoo.runtime import ops


def siglip_features(name: str, paths: Sequence[Path], cache: Path) -> np.ndarray:
    """Its embedding of each picture, beside two middle layers, which still show light and haze."""
    from zoo.predictors.third_party import pretrained

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = pretrained("AutoModel", name).vision_model.to(device)
    side, depth = network.config.image_size, network.config.num_hidden_layers

    def compute(path: Path) -> np.ndarray:
        picture = ops.resize(torch.from_numpy(read_photo(path))[None], side, side).to(device)
        with quickly(network):
            out = network(picture.permute(0, 3, 1, 2) / 127.5 - 1, output_hidden_states=True)
        middles = [out.hidden_states[n].float().mean(1) for n in (depth // 2, depth * 3 // 4)]
        return torch.cat([out.pooler_output.float(), *middles], dim=1)[0].cpu().numpy()

    return np.stack(cached_each(cache / Path(name).name, paths, compute, "SigLIP features"))


def lessons(features: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Class probabilities, from a linear probe of the pictures whose label is not -1, and hints.

    The probe is too stiff to learn a wrong label, so it disagrees with those. The hints are
    principal components, with a total variance of one.
    """
    if len(features) < HINT_CHANNELS:
        raise DataError(f"data.teacher needs at least {HINT_CHANNELS} training pictures.")
    x = scale(features.astype(float)) / np.sqrt(features.shape[1])
    probe = LogisticRegression(C=8, max_iter=300).fit(x[labels >= 0], labels[labels >= 0])
    hints = PCA(HINT_CHANNELS, random_state=0).fit_transform(x)
    return probe.predict_proba(x), hints / np.sqrt(hints.var(0).sum())
