# The jobs of `semae embed --shards`.
defaults:
  - _self_
  - override hydra/job_logging: semae
  - override hydra/hydra_logging: semae

shard: ???
logs: ???

hydra:
  output_subdir: null
  job:
    name: semae-embed
    chdir: false
  sweep:
    dir: ${logs}/${now:%Y-%m-%d_%H-%M-%S}
    subdir: .
