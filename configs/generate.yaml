# Continue implicit-causality prompts: lightning validate --config generate --model.name M --out DIR
model:
  dtype: auto
data:
  class_path: cudr.datamodules.causality.CausalityDataModule
trainer:
  callbacks:
    - class_path: cudr.callbacks.continuation_writer.ContinuationWriter
