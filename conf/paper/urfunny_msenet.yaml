# @package _global_
regularizer:
  strength: 1.0e-3
model:
  epochs: 40
  lr: 5.0e-7
  batch_size: 100
