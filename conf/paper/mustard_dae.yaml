# @package _global_
model:
  epochs: 10
  fine_tune_epochs: 40
  lr: 1.0e-5
  batch_size: 50
