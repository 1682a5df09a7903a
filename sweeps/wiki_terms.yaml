# What the graph and discriminative terms add, with equal preprocessing and equal tuning.
defaults:
  - override /data: wiki

skip:
  - {model.mu: 0, model.graph: hypergraph}

hydra:
  sweeper:
    params:
      model: drsae
      model.alpha: "[0.06,0.03,0.1,0.2]"
      model.beta: "[1,0.3,3]"
      model.mu: 0,[0.01,0.1,1]
      model.sigma: 0,[0.1,0.01,1]
      model.graph: heat,hypergraph
