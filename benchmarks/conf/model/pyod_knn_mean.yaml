defaults: [pyod]

detector: KNN
options: {method: mean}
