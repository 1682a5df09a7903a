# @package _global_
regularizer:
  strength: 1.0e-3
model:
  epochs: 60
  fine_tune_epochs: 40
  lr: 1.0e-5
  batch_size: 100
