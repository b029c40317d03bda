"""Trains segmentation-models-pytorch's U-Net on a plain folder, and predicts its other splits."""

import argparse
import random
import time
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
from crops import VOID, Crops, working_size
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional

import torch
from torch import Tensor, nn

MEAN = torch.tensor([123.675, 116.28, 103.53])
DEVIATION = torch.tensor([58.395, 57.12, 57.375])
MOST_CROPS = 1_000_000


def normalised(pixels: Tensor) -> Tensor:
    return ((pixels - MEAN.to(pixels.device)) / DEVIATION.to(pixels.device)).permute(0, 3, 1, 2)


def class_weights(data: Path, classes: int, power: float) -> Tensor:
    masks = (np.asarray(Image.open(file)) for file in data.glob("train/masks/*"))
    counts = np.sum([np.bincount(mask.ravel(), minlength=VOID + 1) for mask in masks], 0)[:classes]
    return torch.tensor((counts.max() / counts.clip(1)) ** power, dtype=torch.float32).clamp(1, 10)


def train(model: nn.Module, args: argparse.Namespace) -> int:
    """Gives the number of steps. The clock starts at the first, and none of it goes to scoring."""
    encoder = set(model.get_submodule("encoder").parameters())
    groups = [
        {"params": [p for p in model.parameters() if p in encoder], "peak": args.encoder_lr},
        {"params": [p for p in model.parameters() if p not in encoder], "peak": args.lr},
    ]
    optimizer = torch.optim.AdamW(groups, fused=True)
    weights = class_weights(args.data, args.classes, args.class_power).to(args.device)
    dice = smp.losses.DiceLoss("multiclass", ignore_index=VOID)
    crops = Crops(args.data, args.crop, MOST_CROPS, args.long_side)
    progress, step, start = 0.0, 0, time.monotonic()
    for step, batch in enumerate(torch.utils.data.DataLoader(crops, args.batch), start=1):
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min(1, 0.1 + 18 * progress) * (1 - progress) ** 0.9
        scores, labels = (
            model(normalised(batch[0].to(args.device))),
            batch[1].to(args.device).long(),
        )
        loss = functional.cross_entropy(scores, labels, weights, ignore_index=VOID)
        if args.dice:
            loss = loss + args.dice * dice(scores.contiguous(), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        progress = step / args.steps if args.steps else (time.monotonic() - start) / args.seconds
        if progress >= 1:
            break
    return step


@torch.inference_mode()
def predict(model: nn.Module, file: Path, args: argparse.Namespace) -> Image.Image:
    image = Image.open(file).convert("RGB")
    width, height = working_size(image, args.long_side)
    pixels = torch.from_numpy(np.array(image.resize((width, height), Image.Resampling.BILINEAR)))
    inputs = functional.pad(normalised(pixels[None]), (0, -width % 32, 0, -height % 32))
    scores = model(inputs.to(args.device))[..., :height, :width]
    labels = functional.interpolate(scores, image.size[::-1], mode="bilinear").argmax(1)
    return Image.fromarray(labels[0].byte().cpu().numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="gets a folder for each split")
    parser.add_argument("--classes", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--steps", type=int, help="the budget, in place of --seconds")
    parser.add_argument("--weights", help="the encoder's file. Default: ImageNet's, downloaded")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--long-side", type=int)
    parser.add_argument("--crop", type=int, default=256)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--lr", type=float, default=2e-3)
    parser.add_argument("--encoder-lr", type=float, default=3e-4)
    parser.add_argument("--class-power", type=float, default=0.3)
    parser.add_argument("--dice", type=float, default=0)
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)

    model = smp.Unet("resnet18", encoder_weights=None, classes=args.classes)
    weights = args.weights or hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors")
    model.encoder.load_state_dict(load_file(weights))
    model.to(args.device, memory_format=torch.channels_last)
    print(train(model, args))
    model.eval()
    for file in [*args.data.glob("val/images/*"), *args.data.glob("test/images/*")]:
        folder = args.out / file.parent.parent.name
        folder.mkdir(parents=True, exist_ok=True)
        predict(model, file, args).save(folder / f"{file.stem}.png")


if __name__ == "__main__":
    main()
