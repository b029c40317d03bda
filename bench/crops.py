"""fcnseg's augmentation, by Pillow, for the peers. Pixels stay 8-bit until they are on a device."""

import random
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

import torch
from torch import Tensor

VOID = 255


def working_size(image: Image.Image, long_side: int | None, zoom: float = 1) -> tuple[int, int]:
    factor = zoom * (long_side / max(image.size) if long_side else 1)
    return round(image.width * factor), round(image.height * factor)


class Crops(torch.utils.data.Dataset):
    """`count` crops of DATA/train/images and DATA/train/masks, in shuffled epochs."""

    def __init__(self, data: Path, side: int, count: int, long_side: int | None = None) -> None:
        files = sorted(data.glob("train/images/*"))
        epochs = (random.sample(files, len(files)) for _ in range(count // len(files) + 1))
        self.files = [file for epoch in epochs for file in epoch][:count]
        self.side, self.long_side = side, long_side

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        file, side = self.files[index], self.side
        image: Image.Image = Image.open(file).convert("RGB")
        mask: Image.Image = Image.open(file.parent.parent / "masks" / f"{file.stem}.png")
        size = working_size(image, self.long_side, 1.4 ** random.uniform(-1, 1))
        left, top = (random.randint(0, max(length - side, 0)) for length in size)
        box = (left, top, min(left + side, size[0]), min(top + side, size[1]))
        image = image.resize(size, Image.Resampling.BILINEAR).crop(box)
        mask = mask.resize(size, Image.Resampling.NEAREST).crop(box)
        for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
            image = change(image).enhance(random.uniform(0.7, 1.3))
        pixels = np.full((side, side, 3), (124, 116, 104), np.uint8)
        labels = np.full((side, side), VOID, np.uint8)
        step = random.choice((1, -1))
        pixels[: image.height, : image.width] = np.asarray(image)[:, ::step]
        labels[: image.height, : image.width] = np.asarray(mask)[:, ::step]
        return torch.from_numpy(pixels), torch.from_numpy(labels)
