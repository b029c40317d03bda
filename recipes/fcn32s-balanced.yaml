# Every class weighs as much in all as any other. The paper found no need for it.
base: fcn32s
class_weights: balanced
