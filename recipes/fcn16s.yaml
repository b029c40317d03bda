# The second stage. Give --weights if the first is elsewhere.
#   fcnseg train VOC --config fcn16s --out runs/fcn16s
base: fcn32s
model: fcn16s-vgg16
weights: ./runs/fcn32s
lr: 1e-12
