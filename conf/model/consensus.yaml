# The default detector: distance to neighbours, and agreement between modalities.
_target_: semae.novelty.consensus.detector.Consensus
name: consensus
job: novelty
neighbours: 5
components: 128  # kernel principal components per modality, for the shared codes
ridge: 0.3
max_rows: null  # a number keeps a random sample of each modality
# Parts that the ablation switches off:
directional: true
agreement: true
weighted: true
