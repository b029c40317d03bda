# Turns off all that fcnseg adds by itself. The published recipes start from this.
scale: 1
augment: none
class_weights: none
backbone_lr_factor: 1
warmup: 0
freeze: 0
freeze_norms: false
dice: 0
