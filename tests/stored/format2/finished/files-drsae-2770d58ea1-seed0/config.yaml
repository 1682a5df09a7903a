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
model:
  _target_: semae.retrieval.drsae.DRSAE
  name: drsae
  job: retrieval
  rows: unit
  rescale: true
  pca: null
  similarity: inner
  code: null
  label_code: mcplst
  alpha: 0.06
  beta: 1
  sigma: 0.1
  mu: 0.01
  gamma: 0
  delta: 0
  graph: heat
  neighbours: 5
  rounds: 5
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
