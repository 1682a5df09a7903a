# Deep SVDD, after pretraining as an autoencoder.
_target_: semae.novelty.deep_svdd.DeepSVDD
name: deep_svdd
job: novelty
code: 64
pretrain_epochs: 40
pretrain_fine_tune_epochs: 0
epochs: 20
fine_tune_epochs: 0
lr: 1.0e-3
batch_size: 64
weight_decay: 1.0e-6
regularizer: ${regularizer}
