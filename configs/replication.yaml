# The paper's method and sample sizes.
# lightning validate --config replication --model.name runs/finetune/model --out runs/replication
data:
  class_path: cudr.datamodules.discourse.CudrDataModule
  init_args:
    accuracy_pairs: 0 # the fine-tuning run has measured it
analysis:
  method: eap
  explain: false
