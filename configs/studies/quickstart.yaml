title: Discursive circuits in a small model, on the bundled grid and twins
models: [HuggingFaceTB/SmolLM2-135M]
stages:
  finetune:
    run: fit --config finetune
    options:
      model.name: $model
      model.learning_rate: 0.0002
      trainer.check_val_every_n_epoch: 4
      trainer.enable_checkpointing: false
  discover:
    run: validate --config discover
    options: {model.name: $finetune/model, analysis.knocked_out_nodes: 16}
  replication: # the paper's method, on the same test pairs
    run: validate --config replication
    options:
      model.name: $finetune/model
      data.frameworks: [grid]
      data.repeats: 1
      analysis.sizes: [200, 1.5%]
      analysis.checked_edges: 8
