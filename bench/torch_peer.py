"""PyTorch at its best: channels-last, a fused optimiser, workers that load, and compiled or not."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import twins
from crops import VOID, Crops
from origins import fastfcn
from steps import Case
from torch.nn import functional

import torch
from torch import Tensor, nn


def network(case: Case) -> nn.Module:
    torch.backends.cudnn.benchmark = True
    model = twins.lean(twins.network(case.model, case.classes))
    return model.to(case.device, memory_format=torch.channels_last)


def normalised(pixels: Tensor) -> Tensor:
    return (pixels.permute(0, 3, 1, 2).float() - 116) / 58


def prepared(function: Callable[..., Tensor], case: Case, compiled: bool) -> Callable[..., Tensor]:
    if not compiled:
        return function
    if case.device == "cuda":
        return torch.compile(function, mode="reduce-overhead")  # With CUDA graphs.
    # A rehearsal of the GPU's benchmark only traces: generating code takes minutes.
    return torch.compile(function, backend="eager" if case.rehearsal else "inductor")


def train(case: Case, data: Path, compiled: bool) -> None:
    """Reports when a third of the steps are done, and when all are."""
    model, on_gpu = network(case), case.device == "cuda"
    weights = torch.ones(case.classes, device=case.device)

    def loss_of(pixels: Tensor, truth: Tensor) -> Tensor:
        labels = truth.long()

        def term(scores: Tensor) -> Tensor:
            if scores.dim() == 4:
                return functional.cross_entropy(scores, labels, weights, ignore_index=VOID)
            present = weights.new_zeros(len(labels), VOID + 1).scatter(1, labels.flatten(1), 1.0)
            return functional.binary_cross_entropy_with_logits(scores, present[:, : case.classes])

        with torch.autocast(case.device, torch.bfloat16, enabled=case.precision == "fast"):
            if not isinstance(model, fastfcn.FastFcn | twins.Torchvision):
                return term(model(normalised(pixels)))
            main, *others = map(term, model.outputs(normalised(pixels)))
            return main + 0.2 * sum(others)

    step_loss = prepared(loss_of, case, compiled)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    cores = len(os.sched_getaffinity(0))
    loader = torch.utils.data.DataLoader(
        Crops(data, case.side, case.steps * case.batch),
        case.batch,
        num_workers=cores if on_gpu else cores // 2,
        pin_memory=on_gpu,
    )
    for step, batch in enumerate(loader, start=1):
        optimizer.zero_grad()
        loss = step_loss(*(part.to(case.device, non_blocking=True) for part in batch))
        loss.backward()
        optimizer.step()
        if step in (-(-case.steps // 3), case.steps):
            report = {"task": "Training", "fraction": step / case.steps, "loss": loss.item()}
            print(json.dumps(report), file=sys.stderr, flush=True)


def prediction_ms(case: Case, compiled: bool) -> float:
    """The median, from 8-bit pixels on the host to labels on the host."""
    model = twins.predicting(network(case))
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d | nn.Linear):
            layer.bfloat16()  # Autocast would round the weights again for each image.

    def labels_of(pixels: Tensor) -> Tensor:
        with torch.autocast(case.device, torch.bfloat16):
            return model(normalised(pixels)).argmax(1).to(torch.uint8)

    predict = prepared(labels_of, case, compiled)
    pixels = torch.randint(256, (1, case.side, case.side, 3), dtype=torch.uint8)
    times = []
    with torch.inference_mode():
        for _ in range(case.steps):
            start = time.perf_counter()
            predict(pixels.to(case.device)).cpu()
            times.append(time.perf_counter() - start)
    return 1e3 * median(times)


if __name__ == "__main__":
    fields, folder, compiles = json.loads(sys.argv[1])
    train(Case(**fields), Path(folder), compiles)
