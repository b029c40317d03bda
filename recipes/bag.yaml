# The handbag example: ResNet-34 with five learned upsamplings, on images resized to 320x320.
# It names no optimiser or budget, so those are ours. It validates on its first 30% of images, and
# this on a random 30%. For its weighted loss, give --class-weights.
base: plain
model: deconv-resnet34
long_side: 320
crop: 320x320
augment: [Resize]
val_fraction: 0.3
loss_reduction: pixels
lr: 0.0005
