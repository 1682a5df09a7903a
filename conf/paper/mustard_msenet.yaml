# @package _global_
model:
  epochs: 230
  lr: 1.0e-5
  batch_size: 50
