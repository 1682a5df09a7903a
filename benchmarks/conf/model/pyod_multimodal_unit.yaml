defaults: [pyod]

detector: KNN
scaling: unit
per_modality: true
