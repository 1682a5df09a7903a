defaults: [pyod]

detector: KNN
scaling: unit
