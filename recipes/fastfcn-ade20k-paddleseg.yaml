# FastFCN on ADE20K as PaddleSeg trains it: 4 GPUs of 4 images.
base: plain
model: fastfcn-resnet50vd
weights: https://bj.bcebos.com/paddleseg/dygraph/resnet50_vd_ssld_v2.tar.gz
iters: 120000
batch: 16
crop: 480x480
augment:
  - {type: ResizeStepScaling, min_scale_factor: 0.5, max_scale_factor: 2, scale_step_size: 0.25}
  - RandomPaddingCrop
  - RandomHorizontalFlip
  - {type: RandomDistort, brightness_range: 0.4, contrast_range: 0.4, saturation_range: 0.4}
optimizer: sgd
lr: 0.01
momentum: 0.9
weight_decay: 4e-5
decay_on: all
loss_weights: [1, 0.4, 0.2]
