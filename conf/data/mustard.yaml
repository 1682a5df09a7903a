# MUStARD: text, video and audio. path may also name MultiBench's sarcasm.pkl.
defaults:
  - override /model@_global_.model: msenet

_target_: semae.data.sources.mustard.Mustard
name: mustard
modalities: null
split_seed: 0
protocol: paper  # paper, folds or speaker_independent
fold: 0
n_train: 250
n_test: 50  # of each kind
path: null
download: true
mirror: null
