# The DRSAE paper's Table 2 and Figure 1.
defaults:
  - override /data: wiki

skip:
  - {model.name: hmmsae, model.label_code: none}
  - {model.name: hmmsae, model.label_code: cssp}
  - {model.name: hmmsae, model.label_code: faie}
  - {model.name: mmsae, model.label_code: none}
  - {model.name: mmsae, model.label_code: cssp}
  - {model.name: mmsae, model.label_code: faie}

hydra:
  sweeper:
    params:
      model: drsae_paper,hmmsae,mmsae
      model.label_code: none,mcplst,cssp,faie
