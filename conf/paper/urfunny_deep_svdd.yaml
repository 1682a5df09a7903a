# @package _global_
regularizer:
  strength: 1.0e-3
model:
  pretrain_epochs: 60
  pretrain_fine_tune_epochs: 40
  epochs: 40
  fine_tune_epochs: 20
  lr: 1.0e-5
  batch_size: 100
