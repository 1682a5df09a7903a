# One autoencoder over the joined modalities. The code is at most a quarter of the input.
_target_: semae.novelty.dae.DAE
name: dae
job: novelty
code: 64
epochs: 60
fine_tune_epochs: 0
lr: 1.0e-3
batch_size: 64
weight_decay: 0
regularizer: ${regularizer}
