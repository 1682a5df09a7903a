# One of PyOD's detectors, with the bench extra.
_target_: semae.novelty.pyod_detector.PyOD
name: pyod
job: novelty
detector: KNN  # its class, such as LOF, IForest or ECOD
options: null  # its arguments, such as {n_neighbors: 10}
scaling: standard  # of each column; or unit, for each modality's rows; or none
per_modality: false  # a detector for each modality, through PyOD's MultiModalOD
