# DRSAE with perceptrons for its encoders and decoders.
_target_: semae.retrieval.deep.drsae.DeepDRSAEModule
name: deep_drsae
job: retrieval
hidden: [512]
code: 64
dropout: 0.5
alpha: 1  # reconstruction
beta: 1  # label code
sigma: 1  # class map
epochs: 15
batch_size: 128
lr: 1.0e-3
weight_decay: 0
