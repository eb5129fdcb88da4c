# Continue implicit-causality prompts: lightning predict --config generate --model.name M --out DIR
data:
  class_path: cudr.datamodules.causality.CausalityDataModule
trainer:
  callbacks:
    - class_path: cudr.callbacks.continuation_writer.ContinuationWriter
