# FCN-8s in one stage, with its skips scaled down.
base: fcn32s
model: fcn8s-vgg16+at-once
iters: 300000
