# FCN-AlexNet, as in the authors' repository: 20 images to a step, one at a time.
base: plain
model: fcn32s-alexnet
iters: 100000
batch: 20
accumulate: 20
whole_images: true
optimizer: sgd
lr: 1e-4
schedule: constant
momentum: 0.9
weight_decay: 5e-4
bias_lr_factor: 2
