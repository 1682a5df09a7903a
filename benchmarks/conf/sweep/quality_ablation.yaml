# @package _global_
# The default detector with one part left out at a time.
defaults:
  - override /data: files

save_model: false
report:
  average_over: [data.path]
skip:
  - {model.directional: false, model.agreement: false}
  - {model.directional: false, model.weighted: false}
  - {model.agreement: false, model.weighted: false}

hydra:
  sweeper:
    params:
      data.task: one_class,new_class,mismatch
      data.split_seed: range(5)
      model.directional: true,false
      model.agreement: true,false
      model.weighted: true,false
