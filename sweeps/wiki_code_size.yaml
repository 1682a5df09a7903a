# The DRSAE paper's Figures 3 and 4. Seeds matter only to the codes that draw labels at random.
defaults:
  - override /data: wiki

skip:
  - {model.name: mmsae, model.label_code: none}
  - {model.name: mmsae, model.label_code: cplst}
  - {model.name: mmsae, model.label_code: cssp}
  - {model.name: mmsae, model.label_code: faie}

hydra:
  sweeper:
    params:
      model: drsae_paper,mmsae
      model.label_code: none,cplst,mcplst,cssp,faie
      model.code: 2,4,6,8,10
      seed: "[0,1,2]"
