defaults: [pyod]

detector: LOF
