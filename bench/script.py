"""What `fcnseg predict` does, as a careful user would write it for ONNX Runtime or OpenVINO.

script.py ENGINE MODEL.onnx OUT THREADS IMAGE...
"""

import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]
AHEAD = 2
PALETTE = [(37 * i * (1 + i % 3)) % 256 for i in range(768)]


def load(engine: str, model: str, threads: int) -> Callable[[Array], Array]:
    if engine == "onnxruntime":
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Spinning workers would keep the cores from the threads that decode and encode.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        return lambda image: session.run(None, {"image": image})[0]
    import openvino

    config = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = openvino.Core().compile_model(model, "CPU", config).create_infer_request()
    return lambda image: request.infer([image], share_inputs=True)[0]


def decode(file: Path) -> Array:
    pixels = np.asarray(Image.open(file).convert("RGB"))
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


def encode(result: Array, file: Path) -> None:
    """From labels, or from logits with their channels last."""
    labels = result[0] if result.ndim == 3 else result[0].argmax(2)
    mask = Image.fromarray(labels.astype(np.uint8))
    mask.putpalette(PALETTE)
    mask.save(file, compress_level=1)


def main() -> None:
    engine, model, out, threads, *names = sys.argv[1:]
    files = [Path(name) for name in names]
    Path(out).mkdir()
    with ThreadPoolExecutor(AHEAD) as pool:
        decoding = deque(pool.submit(decode, file) for file in files[:AHEAD])
        encoding: list[Future[None]] = []
        run = load(engine, model, int(threads))
        for i, file in enumerate(files):
            decoding.extend(pool.submit(decode, ahead) for ahead in files[i + AHEAD :][:1])
            result = run(decoding.popleft().result())
            encoding.append(pool.submit(encode, result, Path(out) / f"{file.stem}.png"))
        for written in encoding:
            written.result()


if __name__ == "__main__":
    main()
