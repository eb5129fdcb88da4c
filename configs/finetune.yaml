# lightning fit --config finetune --model.name HuggingFaceTB/SmolLM2-135M --out runs/finetune
trainer:
  max_epochs: 4
  gradient_clip_val: 1.0
  log_every_n_steps: 10
data:
  class_path: cudr.datamodules.discourse.CudrDataModule
  init_args:
    batch_size: 18
    steps_per_epoch: 100
    curriculum_steps: 40
    accuracy_pairs: 256
