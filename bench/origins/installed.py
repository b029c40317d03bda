"""The models of torchvision, pytorch-fcn and mmsegmentation, from those packages."""

import sys
from pathlib import Path
from unittest.mock import MagicMock

import torchvision
from torch.nn import functional

import torch
from origins.reference import CAFFE, CLASSES, TorchReference
from torch import Tensor, nn


def from_torchvision(
    name: str, auxiliary: bool = True, rates: tuple[int, ...] = ()
) -> TorchReference:
    build = getattr(torchvision.models.segmentation, name)
    model = build(weights=None, weights_backbone=None, num_classes=CLASSES, aux_loss=auxiliary)
    for stage in (model.backbone.layer3, model.backbone.layer4) if rates else ():
        for index, block in enumerate(stage):
            block.conv2.dilation = block.conv2.padding = (rates[index % len(rates)],) * 2
    return TorchReference(
        model,
        outputs=lambda model, images: list(model(images).values()),
        loss_weights=[1, 0.5] if auxiliary else [1],
    )


def from_pytorch_fcn(name: str, legacy: bool = False) -> TorchReference:
    # Only its downloads, data sets and trainer need these.
    for module in ("fcn", "torchfcn.datasets", "torchfcn.trainer"):
        sys.modules[module] = MagicMock()
    import torchfcn

    def write(model: nn.Module, folder: Path) -> Path:
        file = folder / "model.pth.tar"
        nested = {"epoch": 1, "arch": name, "model_state_dict": model.state_dict()}
        torch.save(
            model.state_dict() if legacy else nested,
            file,
            _use_new_zipfile_serialization=not legacy,
        )
        return file

    reference = TorchReference(getattr(torchfcn.models, name)(CLASSES), CAFFE, write=write)
    for key, parameter in reference.model.named_parameters():
        parameter.requires_grad = not key.startswith("upscore")  # As its optimiser has it.
        if name == "FCN8sAtOnce" and key.startswith("score_pool") and key.endswith("weight"):
            parameter.data *= 100 if "4" in key else 10_000  # Or the skips would not show.
    return reference


def from_mmsegmentation(config: str, **decode_head: object) -> TorchReference:
    sys.modules["mmcv.ops"] = MagicMock()  # Compiled layers, which none of these models has.
    import mmseg
    from mmengine import Config
    from mmengine.model import revert_sync_batchnorm
    from mmseg.registry import MODELS
    from mmseg.utils import register_all_modules

    register_all_modules()
    settings = Config.fromfile(Path(mmseg.__file__).parent / f".mim/configs/{config}.py").model
    settings.decode_head.update(decode_head)
    settings.pretrained = None
    model = revert_sync_batchnorm(MODELS.build(settings))
    head, auxiliary = model.decode_head, model.auxiliary_head

    def outputs(model: nn.Module, images: Tensor) -> list[Tensor]:
        features = model.extract_feat(images)
        main = model.decode_head(features)
        scores, *present = main if isinstance(main, tuple) else (main,)
        return [
            functional.interpolate(
                x, images.shape[2:], mode="bilinear", align_corners=head.align_corners
            )
            for x in (scores, model.auxiliary_head(features))
        ] + present

    def write(model: nn.Module, folder: Path) -> Path:
        meta = {"dataset_meta": {"classes": [f"thing {i}" for i in range(head.num_classes)]}}
        torch.save({"meta": meta, "state_dict": model.state_dict()}, folder / "iter_1.pth")
        return folder / "iter_1.pth"

    losses = [head.loss_decode, auxiliary.loss_decode]
    losses += [head.loss_se_decode] if hasattr(head, "loss_se_decode") else []
    return TorchReference(
        model, outputs=outputs, loss_weights=[x.loss_weight for x in losses], write=write
    )
