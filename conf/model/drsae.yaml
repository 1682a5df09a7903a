# DRSAE with defaults that do not depend on feature scale. Give a list to choose by cross-validation.
_target_: semae.retrieval.drsae.DRSAE
name: drsae
job: retrieval
rows: unit  # raw, unit or root
rescale: true
pca: null
similarity: inner
code: null
label_code: mcplst  # none, cplst, mcplst, faie or cssp
alpha: 0.06  # reconstruction
beta: 1  # label code
sigma: 0.1  # discriminative term
mu: 0.01  # graph
gamma: 0  # Frobenius norm
delta: 0  # L2,1 norm
graph: heat  # or hypergraph
neighbours: 5
rounds: 5
