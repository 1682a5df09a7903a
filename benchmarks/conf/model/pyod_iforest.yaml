defaults: [pyod]

detector: IForest
