"""Looking inside the models, always on their eager copies."""

from roadlens.explain import attention, attention_statistics, heatmaps

__all__ = ["attention", "attention_statistics", "heatmaps"]
