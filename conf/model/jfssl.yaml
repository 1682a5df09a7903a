# JFSSL, reconstructed. Lists are chosen from by cross-validation on training rows.
_target_: semae.retrieval.ridge_baselines.JFSSL
name: jfssl
job: retrieval
rows: [root, unit, raw]
rescale: true
pca: null
similarity: [cosine, inner]
sparsity: [1, 0.1, 3, 10]
coupling: [0.1, 0.01, 1]
neighbours: 5
rounds: 5
