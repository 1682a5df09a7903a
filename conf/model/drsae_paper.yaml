# DRSAE with the paper's weights, which depend on feature scale.
_target_: semae.retrieval.drsae.DRSAE
name: drsae_paper
job: retrieval
rows: raw  # raw, unit or root
rescale: false
pca: null
similarity: inner
code: 10
label_code: mcplst  # none, cplst, mcplst, faie or cssp
alpha: 1  # reconstruction
beta: 0.1  # label code
sigma: 0.1  # discriminative term
mu: 1  # graph
gamma: 0  # Frobenius norm
delta: 0  # L2,1 norm
graph: heat  # or hypergraph
neighbours: 5
rounds: 5
