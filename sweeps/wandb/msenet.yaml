# wandb sweep sweeps/wandb/msenet.yaml, then wandb agent with the id that it prints.
program: semae
method: bayes
run_cap: 30
metric:
  name: validation
  goal: maximize
parameters:
  model.lr: {distribution: log_uniform_values, min: 1.0e-5, max: 1.0e-2}
  regularizer.strength: {distribution: log_uniform_values, min: 1.0e-7, max: 1.0e-2}
command:
  - ${env}
  - ${program}
  - train
  - data=digits
  - model=msenet
  - validate=true
  - logger=wandb
  - ${args_no_hyphens}
