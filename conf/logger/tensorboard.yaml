# tensorboard --logdir OUT shows the runs.
_target_: lightning.pytorch.loggers.TensorBoardLogger
save_dir: null  # null: the run folder
name: tensorboard
default_hp_metric: false
