# MMSAE (Wu et al. 2019) with its own published settings.
_target_: semae.retrieval.drsae.DRSAE
name: mmsae
job: retrieval
rows: raw  # raw, unit or root
rescale: false
pca: 0.99
similarity: inner
code: null
label_code: mcplst  # none, cplst, mcplst, faie or cssp
alpha: 0.01  # reconstruction
beta: 1  # label code
sigma: 0  # discriminative term
mu: 0  # graph
gamma: 0  # Frobenius norm
delta: 0  # L2,1 norm
graph: heat  # or hypergraph
neighbours: 5
rounds: 5
