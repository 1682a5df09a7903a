# MSENet's ablation: no semantic network, and codes twice as wide.
_target_: semae.novelty.msenet.MSENet
name: baseline
job: novelty
code: 8
semantic: false
epochs: 60
fine_tune_epochs: 0
lr: 1.0e-3
batch_size: 64
weight_decay: 0
regularizer: ${regularizer}
