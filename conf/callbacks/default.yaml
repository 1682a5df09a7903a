auc:
  _target_: semae.training.callbacks.AUC
  every_n_epochs: 1
sparsity:
  _target_: semae.training.callbacks.Sparsity
  times_per_run: 10
kruskal_wallis:
  _target_: semae.training.callbacks.KruskalWallis
