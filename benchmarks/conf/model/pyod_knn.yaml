defaults: [pyod]

detector: KNN
