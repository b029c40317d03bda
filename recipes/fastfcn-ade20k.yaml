# FastFCN on ADE20K (Wu et al., 2019), as in the authors' repository.
base: plain
model: fastfcn-resnet50v1s
epochs: 120
batch: 16
short_side: 520
crop: 480x480
augment:
  - RandomHorizontalFlip
  - {type: RandomShortSide, min_value: 260, max_value: 1040}
  - {type: RandomPaddingCrop, im_padding_value: 0}
  - {type: RandomBlur, prob: 0.5, max_sigma: 1}
optimizer: sgd
lr: 0.01
momentum: 0.9
weight_decay: 1e-4
decay_on: all
head_lr_factor: 10
aux_lr_factor: 10
loss_weights: [1, 0.2, 0.2]
