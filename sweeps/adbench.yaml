# semae's detectors beside PyOD's, on files whose label 0 is normal. Give 'data.path=FOLDER/*.npz'.
defaults:
  - override /data: files

data:
  task: one_class
  normal: [0]
save_model: false

hydra:
  sweeper:
    params:
      model: consensus,msenet,pyod
      ++every.model.detector: KNN,LOF,IForest
