# A perceptron for each modality, trained to pick a row's partner from its batch. It needs no labels.
_target_: semae.retrieval.deep.contrastive.ContrastiveModule
name: contrastive
job: retrieval
hidden: [512]
code: 128
dropout: 0.3
noise: 0.4  # added to the features in training, in units of their spread
temperature: 0.25
epochs: 60
batch_size: 128
lr: 1.0e-3
weight_decay: 0
