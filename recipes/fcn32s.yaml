# FCN-32s on PASCAL VOC, the first of three stages (Long, Shelhamer and Darrell, 2015), as in the
# authors' repository. The rate suits Caffe's VGG-16, whose input is BGR from 0 to 255 less its mean.
#   fcnseg train VOC --config fcn32s --out runs/fcn32s
base: plain
model: fcn32s-vgg16
weights: https://www.robots.ox.ac.uk/~vgg/software/very_deep/caffe/VGG_ILSVRC_16_layers.caffemodel
iters: 100000
val_every: 4000
batch: 1
whole_images: true
loss_reduction: sum
optimizer: sgd
lr: 1e-10
schedule: constant
momentum: 0.99
weight_decay: 5e-4
decay_on: filters
bias_lr_factor: 2
