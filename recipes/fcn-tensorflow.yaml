# FCN.tensorflow: VGG-19 with sums of features, on images resized to 224x224. The original starts
# from MatConvNet's VGG-19, and scores ADE20K's unlabelled pixels as a 151st class.
base: plain
model: fusion-vgg19
iters: 100000
batch: 2
long_side: 224
crop: 224x224
augment:
  - {type: Resize, interp: NEAREST}
optimizer: adam
lr: 1e-4
schedule: constant
weight_decay: 0
