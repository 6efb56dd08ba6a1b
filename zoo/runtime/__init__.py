"""Devices, the compiled back end, quantization and tensor helpers."""
