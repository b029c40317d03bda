# torchvision's reference training of FCN, on COCO with PASCAL VOC's classes: 8 GPUs of 4 images.
base: plain
model: fcn-resnet50
epochs: 30
batch: 32
short_side: 520
crop: 480x480
augment:
  - {type: RandomShortSide, min_value: 260, max_value: 1040}
  - RandomHorizontalFlip
  - {type: RandomPaddingCrop, im_padding_value: 0}
optimizer: sgd
lr: 0.02
momentum: 0.9
weight_decay: 1e-4
decay_on: all
aux_lr_factor: 10
loss_weights: [1, 0.5]
