# @package _global_
model:
  pretrain_epochs: 10
  pretrain_fine_tune_epochs: 40
  epochs: 20
  fine_tune_epochs: 10
  lr: 1.0e-5
  batch_size: 50
