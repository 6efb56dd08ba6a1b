"""Looking inside the models, always on their eager copies."""

from roadlens.explain import attention, heatmaps

__all__ = ["attention", "heatmaps"]
