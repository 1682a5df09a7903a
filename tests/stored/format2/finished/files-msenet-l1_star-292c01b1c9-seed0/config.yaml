seed: 0
out: runs
force: false
save_model: false
validate: false
calibration:
  false_alarm_rate: 0.05
  fraction: 0.15
skip: []
report:
  enabled: false
  average_over: []
regularizer:
  _target_: semae.novelty.regularizers.L1Star
  name: l1_star
  strength: 1.0e-06
  k: 2
model:
  _target_: semae.novelty.msenet.MSENet
  name: msenet
  job: novelty
  code: 8
  semantic: true
  epochs: 2
  fine_tune_epochs: 0
  lr: 0.001
  batch_size: 64
  weight_decay: 0
  regularizer:
    _target_: semae.novelty.regularizers.L1Star
    name: l1_star
    strength: 1.0e-06
    k: 2
data:
  _target_: semae.data.sources.files.Files
  name: files
  modalities: null
  split_seed: 0
  path: generated.npz
  task: new_class
  normal: null
  test_fraction: 0.3
  label: null
  id: null
  group: null
  samples: null
  columns: null
optimizer:
  _target_: torch.optim.Adam
  _partial_: true
  name: adam
  betas:
  - 0.9
  - 0.999
  eps: 1.0e-08
scheduler:
  name: none
trainer:
  _target_: lightning.pytorch.Trainer
  accelerator: auto
  precision: auto
  devices: 1
  num_nodes: 1
  strategy: auto
  fast: true
  val_fraction: auto
  checkpoint_seconds: 60
  workers: auto
  progress: true
callbacks:
  auc:
    _target_: semae.training.callbacks.AUC
    every_n_epochs: 1
  sparsity:
    _target_: semae.training.callbacks.Sparsity
    times_per_run: 10
  kruskal_wallis:
    _target_: semae.training.callbacks.KruskalWallis
logger: {}
