"""Runs one network in one peer, in a process of its own so that its peak memory can be read.

It saves its first labels, and then takes a turn for each line of its standard input.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Run = Callable[[Array], Array]  # From 8-bit pixels: 1 x height x width x 3.

# Where the best class is picked: inside the graph, or by NumPy from logits in either layout.
ENDINGS = ("argmax in graph", "NumPy argmax", "NumPy argmax, channels last")
# ncnn and MNN have no quick argmax, and get it for nothing.
UNTIMED = "argmax not timed"
TURN_SECONDS = 1.0


@dataclass(frozen=True)
class Setting:
    engine: str
    precision: str  # "f32" or "bf16"
    ending: str


def onnx_runtime(file: Path, setting: Setting, threads: int) -> Run:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda pixels: session.run(None, {name: pixels})[0]


def open_vino(file: Path, setting: Setting, threads: int) -> Run:
    import openvino

    config = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": setting.precision,
        "INFERENCE_NUM_THREADS": threads,
    }
    request = openvino.Core().compile_model(file, "CPU", config).create_infer_request()
    return lambda pixels: request.infer([pixels], share_inputs=True, share_outputs=True)[0]


def planar(pixels: Array) -> Array:
    return np.ascontiguousarray(pixels[0].transpose(2, 0, 1), np.float32)


def tencent_ncnn(file: Path, setting: Setting, threads: int) -> Run:
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_vulkan_compute = False
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = setting.precision == "bf16"
    if net.load_param(str(file)) or net.load_model(str(file.with_suffix(".bin"))):
        raise RuntimeError(f"ncnn cannot load {file}")

    def run(pixels: Array) -> Array:
        values = planar(pixels)
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(values))
            return np.asarray(extractor.extract("out0")[1])[None]

    return run


def alibaba_mnn(file: Path, setting: Setting, threads: int) -> Run:
    import MNN

    interpreter = MNN.Interpreter(str(file))
    session = interpreter.createSession({"numThread": threads, "precision": "normal"})
    source = interpreter.getSessionInput(session)
    result = interpreter.getSessionOutput(session)
    layout = MNN.Tensor_DimensionType_Caffe
    logits = MNN.Tensor(result.getShape(), MNN.Halide_Type_Float, layout)

    def run(pixels: Array) -> Array:
        values = planar(pixels)
        source.copyFrom(MNN.Tensor(source.getShape(), MNN.Halide_Type_Float, values, layout))
        interpreter.runSession(session)
        result.copyToHostTensor(logits)
        return logits.getNumpyData()

    return run


ENGINES = {
    "ONNX Runtime": onnx_runtime,
    "OpenVINO": open_vino,
    "ncnn": tencent_ncnn,
    "MNN": alibaba_mnn,
}


def megabytes(field: str) -> float:
    words = Path("/proc/self/status").read_text().split()
    return int(words[words.index(field + ":") + 1]) * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("engine", "precision", "ending", "model", "pixels", "labels", "threads"):
        parser.add_argument(name)
    arguments = parser.parse_args()
    setting = Setting(arguments.engine, arguments.precision, arguments.ending)
    # The engines print on standard output unasked.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    pixels = np.load(arguments.pixels)
    interpreter_mb = megabytes("VmRSS")
    run = ENGINES[setting.engine](Path(arguments.model), setting, int(arguments.threads))
    axis = {ENDINGS[1]: 1, ENDINGS[2]: 3}.get(setting.ending)

    def predict() -> Array:
        return run(pixels) if axis is None else run(pixels).argmax(axis)

    np.save(arguments.labels, predict().argmax(1) if setting.ending == UNTIMED else predict())
    for _ in sys.stdin:
        times: list[float] = []
        while sum(times) < TURN_SECONDS:
            start = time.perf_counter()
            predict()
            times.append(time.perf_counter() - start)
        turn = {
            "median_ms": 1000 * statistics.median_low(times),
            "peak_memory_mb": megabytes("VmHWM") - interpreter_mb,
        }
        print(json.dumps(turn), file=answers)


if __name__ == "__main__":
    main()
