# torchvision's reference training of DeepLabV3.
base: torchvision-fcn
model: deeplabv3-resnet50
