"""Copying a model out as a folder of its own, and as ONNX."""

import contextlib
import io
import json
import shutil
import warnings
from pathlib import Path

import torch
from torch import Tensor

from zoo import loader
from zoo.errors import ModelError
from zoo.predictors.base import Model, Part
from zoo.store.config import is_third_party
from zoo.store.sources import Name

TOLERANCE = 2e-3


def export(name: Name, out: Path, onnx: bool = False) -> list[Path]:
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise ModelError(f"{out} is not an empty folder.")
    model: Model = loader.load(name, runtime=loader.shared_runtime("cpu", "torch"))
    if onnx and is_third_party(model.folder):
        raise ModelError(f"{name} is a transformers model: export it to ONNX with Optimum.")
    out.mkdir(parents=True, exist_ok=True)
    for path in model.folder.iterdir():
        if path.is_file():
            shutil.copyfile(path, out / path.name)
    for part_name, part in model.parts().items() if onnx else ():
        _write_onnx(model, part, out / f"{part_name}.onnx")
    return sorted(out.iterdir())


def _write_onnx(model: Model, part: Part, path: Path) -> None:
    """Bytes in, as the runtime runs it. The file is kept only if it agrees with PyTorch."""
    try:
        import onnxruntime
    except ImportError:
        raise ModelError('ONNX needs the onnx extra: run `pip install ".[onnx]"`.') from None
    onnxruntime.disable_telemetry_events()
    module, free = model.module(part), torch.export.Dim.DYNAMIC
    examples = tuple(torch.cat([x, x.flip(2)]) for x in part.examples)
    axes = [{0: free, 1: free, 2: free} if part.any_size else {0: free} for _ in examples]
    inputs: list[Tensor] = [x.flip(1) for x in part.examples]
    expected = module(*inputs)
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        shapes = (axes[0], tuple(axes[1:]))[: len(examples)]
        program = torch.onnx.export(
            module,
            examples,
            input_names=part.inputs,
            output_names=part.outputs[: len(expected)] or None,
            dynamic_shapes=shapes,
            dynamo=True,
        )
    assert program
    described = model.config.model_dump(include={"task", "architecture", "classes", "options"})
    program.model.metadata_props.update(
        {key: v if isinstance(v, str) else json.dumps(v) for key, v in described.items()}
    )
    program.save(path, external_data=False)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    theirs = session.run(
        None, {name: x.numpy() for name, x in zip(part.inputs, inputs, strict=True)}
    )
    for ours, other in zip(expected, theirs, strict=True):
        if not torch.allclose(ours, torch.from_numpy(other), TOLERANCE, TOLERANCE):
            path.unlink()
            raise ModelError(f"{path.name} does not give PyTorch's answers, so it was not kept.")
