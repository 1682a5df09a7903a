# Wikipedia image-text pairs with the official split. path may name a folder or a .mat file.
defaults:
  - override /model@_global_.model: drsae

_target_: semae.data.sources.wiki.Wiki
name: wiki
modalities: null
features: sift  # or cnn, the MMSAE paper's pair of files
path: null
download: true
mirror: null
# For novelty models:
task: null
normal: null
