# The paper's imitation of training on patches: a quarter of the pixels of four times the images.
# The loss is divided by the images, so four times the rate keeps the step, and a quarter of the
# decay keeps its effect. The paper found that it converges no sooner.
base: fcn32s
loss_sampling: 0.25
batch: 4
accumulate: 4
lr: 4e-10
weight_decay: 1.25e-4
