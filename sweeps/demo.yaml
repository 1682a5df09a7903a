# Both jobs on the digits.
defaults:
  - override /data: digits

hydra:
  sweeper:
    params:
      model: consensus,mean_distance,ocsvm,kde,dae,deep_svdd,baseline,msenet,cca,kernel_cca,mmsae,drsae,kernel_drsae
      seed: "[0,1,2]"
