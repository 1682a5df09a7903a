# UR-FUNNY: text, video and audio. path may also name MultiBench's humor.pkl.
defaults:
  - override /model@_global_.model: msenet

_target_: semae.data.sources.urfunny.UrFunny
name: urfunny
modalities: null
split_seed: 0
version: v2
n_train: 3500
n_test: 450  # of each kind
path: null
download: true
mirror: null
