"""Builds each model in its origin, imports its checkpoint, and compares fcnseg's results.

Logits are compared for both executors and for the exported ONNX, and then one training step.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from origins.caffe import CaffeReference
from origins.fastfcn import original_fastfcn
from origins.installed import from_mmsegmentation, from_pytorch_fcn, from_torchvision
from origins.original_fcn import fcn_alexnet, fcn_googlenet, fcn_vgg16, floor_mode, fusion
from origins.reference import CLASSES, IGNORE, Array, Reference, random_batch, random_pixels
from origins.resnets import SkipFcn, Unet, UnetWithScores, resnet34_decoder, under_our_names
from safetensors.numpy import load_file, save_file

BIN = Path(__file__).parent.parent / "build/bin"
LOGIT_TOLERANCE = 1e-4  # Of the largest logit.
STEP_TOLERANCE = 1e-8  # Relative, in L2.
SIZES = [(160, 128), (97, 61), (131, 207)]


@dataclass
class Case:
    origin: str
    model: str  # What `import` must recognise.
    build: Callable[[], Reference]
    options: tuple[str, ...] = ()  # For what the weights cannot tell.
    more_sizes: tuple[tuple[int, int], ...] = ()
    batch: tuple[int, int, int] = (3, 67, 53)  # Images, width and height.


def paddle_seg(output_stride: int = 8, **options: bool) -> Reference:
    from origins.paddle_seg import PaddleReference

    return PaddleReference(output_stride, **options)


def mmseg(model: str, config: str, **head: object) -> Case:
    return Case("mmsegmentation", model, lambda: from_mmsegmentation(config, **head))


def vgg(origin: str, model: str, build: Callable[[], Reference], *sizes: tuple[int, int]) -> Case:
    return Case(origin, model, build, more_sizes=sizes, batch=(1, 37, 29))


def original(model: str, head: str, jpu: bool, laterals: bool = False) -> Case:
    return Case("FastFCN, rebuilt", model, lambda: original_fastfcn(head, jpu, laterals))


# Paddle's resizing computes its ratios in float32, so its step is at a size where they are exact.
EXACT_RATIOS = (3, 64, 64)
HYBRID = "fcn-resnet50+no-aux+rates=1,2,3"
OTHER_RATES = "deeplabv3-resnet50v1c+mmseg+corners+aspp-rates=6,12,18"
CASES = [
    Case(
        "torchvision",
        "fcn-resnet50",
        lambda: from_torchvision("fcn_resnet50"),
        more_sizes=((520, 520), (1, 1), (7, 130)),
    ),
    Case("torchvision", "fcn-resnet101", lambda: from_torchvision("fcn_resnet101")),
    Case(
        "torchvision",
        HYBRID,
        lambda: from_torchvision("fcn_resnet50", False, (1, 2, 3)),
        ("--model", HYBRID),
    ),
    Case(
        "torchvision",
        "deeplabv3-resnet50",
        lambda: from_torchvision("deeplabv3_resnet50"),
        more_sizes=((401, 333),),
    ),
    Case(
        "PaddleSeg", "fastfcn-resnet50vd", lambda: paddle_seg(add_lateral=True), batch=EXACT_RATIOS
    ),
    Case(
        "PaddleSeg",
        "encnet-resnet50vd+no-laterals",
        lambda: paddle_seg(16, use_jpu=False),
        ("--output-stride", "16"),
        batch=EXACT_RATIOS,
    ),
    mmseg("fastfcn-resnet50v1c+mmseg", "fastfcn/fastfcn_r50-d32_jpu_enc_4xb4-80k_ade20k-512x512"),
    mmseg("jpu-psp-resnet50v1c+mmseg", "fastfcn/fastfcn_r50-d32_jpu_psp_4xb4-80k_ade20k-512x512"),
    mmseg("jpu-aspp-resnet50v1c+mmseg", "fastfcn/fastfcn_r50-d32_jpu_aspp_4xb4-80k_ade20k-512x512"),
    mmseg("fcn-resnet50v1c+mmseg", "fcn/fcn_r50-d8_4xb4-80k_ade20k-512x512"),
    mmseg("pspnet-resnet50v1c+mmseg", "pspnet/pspnet_r50-d8_4xb4-80k_ade20k-512x512"),
    mmseg("deeplabv3-resnet50v1c+mmseg", "deeplabv3/deeplabv3_r50-d8_4xb4-80k_ade20k-512x512"),
    mmseg(
        "encnet-resnet50v1c+mmseg+laterals",
        "encnet/encnet_r50-d8_4xb4-80k_ade20k-512x512",
        add_lateral=True,
    ),
    Case(
        "mmsegmentation",
        OTHER_RATES,
        lambda: from_mmsegmentation(
            "deeplabv3/deeplabv3_r50-d8_4xb2-80k_cityscapes-769x769", dilations=(1, 6, 12, 18)
        ),
        ("--model", OTHER_RATES),
    ),
    original("fastfcn-resnet50v1s+original", "enc", True),
    original("jpu-fcn-resnet50v1s+original", "fcn", True),
    original("jpu-psp-resnet50v1s+original", "psp", True),
    original("jpu-aspp-resnet50v1s+original", "aspp", True),
    original("encnet-resnet50v1s+original+laterals", "enc", False, True),
    original("pspnet-resnet50v1s+original", "psp", False),
    vgg("pytorch-fcn", "fcn32s-vgg16+drop2d", lambda: from_pytorch_fcn("FCN32s", legacy=True)),
    vgg("pytorch-fcn", "fcn16s-vgg16+drop2d", lambda: from_pytorch_fcn("FCN16s")),
    vgg("pytorch-fcn", "fcn8s-vgg16+drop2d+at-once", lambda: from_pytorch_fcn("FCN8sAtOnce")),
    vgg("Caffe, rebuilt", "fcn8s-vgg16", lambda: CaffeReference(fcn_vgg16(8)), (500, 375)),
    vgg(
        "Caffe, rebuilt", "fcn8s-vgg16+at-once", lambda: CaffeReference(fcn_vgg16(8, at_once=True))
    ),
    vgg(
        "Caffe, rebuilt", "fcn4s-vgg16+learned", lambda: CaffeReference(fcn_vgg16(4, learned=True))
    ),
    Case(
        "Caffe, rebuilt",
        "fcn32s-alexnet",
        lambda: CaffeReference(fcn_alexnet()),
        more_sizes=((500, 375),),
    ),
    Case(
        "Caffe, rebuilt",
        "fcn32s-googlenet",
        lambda: CaffeReference(fcn_googlenet(), old_format=True),
    ),
    vgg("floor mode, rebuilt", "fcn32s-vgg16+floor", lambda: floor_mode(skips=False)),
    vgg("floor mode, rebuilt", "fcn8s-vgg16+floor+learned", lambda: floor_mode(skips=True)),
    vgg("TensorFlow, rebuilt", "fusion-vgg19", fusion),
    Case("rebuilt", "deconv-resnet34", resnet34_decoder, more_sizes=((320, 320), (1, 1))),
    Case("rebuilt", "fcn4s-resnet50", lambda: under_our_names(SkipFcn("resnet50", CLASSES, 4))),
    Case(
        "rebuilt",
        "unet-resnet18",
        lambda: under_our_names(Unet("resnet18", CLASSES)),
        more_sizes=((480, 360), (1, 1)),
    ),
    Case(
        "rebuilt",
        "unet-resnet18+scores",
        lambda: under_our_names(UnetWithScores("resnet18", CLASSES)),
        more_sizes=((480, 360), (1, 1)),
    ),
]


def fcnseg(*arguments: object) -> dict[str, Any]:
    command = [str(BIN / "fcnseg"), *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def random_labels(count: int, width: int, height: int, classes: int) -> Array:
    """Each image has a few of the classes, and some pixels to ignore."""
    random = np.random.default_rng(0)
    choices = [[*random.choice(classes, 5), IGNORE] for _ in range(count)]
    return np.stack([random.choice(values, (height, width)) for values in choices])


def gradient_error(
    theirs: list[tuple[Array, Array]], weights: dict[str, Array], ours: dict[str, Array]
) -> float:
    """Tensors are paired by their random values, so that no table of names is taken on trust."""
    by_values: dict[bytes, list[str]] = {}
    for name in ours:
        by_values.setdefault(weights[name].ravel()[:16].tobytes(), []).append(name)
    difference = total = 0.0
    for values, gradient in theirs:
        # Paddle's matrices are transposed, and a shared tensor is two of ours.
        if values.ravel()[:16].astype(np.float32).tobytes() not in by_values:
            values, gradient = values.T, gradient.T
        names = by_values.pop(values.ravel()[:16].astype(np.float32).tobytes())
        summed = sum(ours[name].sum(1, dtype=np.float64) for name in names)
        difference += np.square(summed - gradient.ravel()).sum()
        total += np.square(gradient).sum()
    if by_values:
        raise ValueError(f"only fcnseg learns {list(by_values.values())}")
    return float(np.sqrt(difference / total))


def measure(case: Case, folder: Path) -> tuple[int, list[float]]:
    """The number of tensors imported, and an error for each column of the table."""
    reference = case.build()
    model, exported = folder / "imported.safetensors", folder / "model.onnx"
    report = fcnseg("import", reference.save(folder), "--out", model, "--scale", 1, *case.options)
    if report["model"] != case.model:
        raise ValueError(f"{case.model} was imported as {report['model']}")
    fcnseg("export", model, "--out", exported)
    onnx.checker.check_model(exported, full_check=True)

    images = {f"{w}x{h}": random_pixels(w, h) for w, h in (*SIZES, *case.more_sizes)}
    batch = random_batch(reference.normalise, *case.batch)
    labels = random_labels(*case.batch, len(report["classes"]))
    inputs = {f"image.{size}": pixels for size, pixels in images.items()}
    inputs |= {"batch": batch, "labels": labels}
    save_file({name: x.astype(np.float32) for name, x in inputs.items()}, folder / "inputs")
    subprocess.run([BIN / "fcnseg-probe", model, folder / "inputs", folder / "results"], check=True)
    results = load_file(folder / "results")

    session = onnxruntime.InferenceSession(exported, providers=["CPUExecutionProvider"])
    by_size = []
    for size, pixels in images.items():
        expected = reference.logits(reference.normalise(pixels))[0].transpose(1, 2, 0)
        feed = {"image": pixels.transpose(2, 0, 1)[None].astype(np.float32)}
        found = [results[f"runtime.{size}"], results[f"libtorch.{size}"]]
        found.append(session.run(["logits"], feed)[0][0].transpose(1, 2, 0))
        by_size.append([np.abs(x - expected).max() / np.abs(expected).max() for x in found])

    loss, gradients = reference.step(batch, labels)
    ours = {k.removeprefix("gradient."): v for k, v in results.items() if k.startswith("gradient.")}
    loss_error = abs(results["loss"].sum(dtype=np.float64) / loss - 1)
    return report["tensors"], [
        *np.max(by_size, 0),
        loss_error,
        gradient_error(gradients, load_file(model), ours),
    ]


def passes(index: int) -> bool:
    warnings.simplefilter("ignore")
    onnxruntime.disable_telemetry_events()
    case = CASES[index]
    with tempfile.TemporaryDirectory() as folder:
        tensors, errors = measure(case, Path(folder))
    limits = 3 * [LOGIT_TOLERANCE] + 2 * [STEP_TOLERANCE]
    passed = all(error <= limit for error, limit in zip(errors, limits, strict=True))
    figures = "".join(f"{error:>9.1e}" for error in errors)
    print(
        f"{case.origin:<20} {case.model:<37} {tensors:>7}{figures}{'' if passed else '  FAILS'}",
        flush=True,
    )
    return passed


def exit_with_verdict(index: int) -> None:
    # With both PyTorch and Paddle loaded, the usual exit never ends.
    try:
        os._exit(0 if passes(index) else 1)
    except Exception:
        traceback.print_exc()
        os._exit(1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the origins and models that hold one")
    words = parser.parse_args().words or [""]
    chosen = [i for i, c in enumerate(CASES) if any(w in f"{c.origin} {c.model}" for w in words)]
    columns = "".join(f"{name:>9}" for name in ("runtime", "LibTorch", "ONNX", "loss", "gradient"))
    print(f"{'origin':<20} {'model':<37} tensors{columns}", flush=True)
    # A process for each, since the origins do not all live together.
    passed = 0
    for index in chosen:
        process = multiprocessing.get_context("spawn").Process(
            target=exit_with_verdict, args=(index,)
        )
        process.start()
        process.join()
        passed += process.exitcode == 0
    print(f"{passed} of {len(chosen)} are within {LOGIT_TOLERANCE:.0e} and {STEP_TOLERANCE:.0e}.")
    return 0 if chosen and passed == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
