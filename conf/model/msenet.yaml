# MSENet. These values train it on any data; conf/paper has the paper's.
defaults:
  - override /regularizer@_global_.regularizer: l1_star

_target_: semae.novelty.msenet.MSENet
name: msenet
job: novelty
code: 8
semantic: true
epochs: 60
fine_tune_epochs: 0
lr: 1.0e-3
batch_size: 64
weight_decay: 0
regularizer: ${regularizer}
