# The third stage. Give --weights if the second is elsewhere.
#   fcnseg train VOC --config fcn8s --out runs/fcn8s
base: fcn32s
model: fcn8s-vgg16
weights: ./runs/fcn16s
lr: 1e-14
