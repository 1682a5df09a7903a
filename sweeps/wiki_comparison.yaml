# The DRSAE paper's Table 3, with plain CCA and semae's own models.
defaults:
  - override /data: wiki

hydra:
  sweeper:
    params:
      model: cca,pls,gmlda,cca3,ml_cca,lgcfl,jfssl,mmsae,drsae_paper,drsae,kernel_drsae,deep_drsae
