title: Reading the connective and the first argument in SmolLM2-360M
models: [HuggingFaceTB/SmolLM2-360M]
stages:
  corpus:
    run: corpus build $corpora
    options: {out: $here/corpus.jsonl}
  finetune:
    run: fit --config finetune
    options:
      model.name: $model
      model.learning_rate: 0.00015
      data.extra_path: $corpus/corpus.jsonl
      data.real_share: 0.39 # of 18 pairs, 7 are real, 8 of twins and 3 of the grid
      data.twin_share: 0.73
      data.curriculum_steps: 60
      data.accuracy_pairs: 384
      trainer.limit_val_batches: 0 # the test after training measures accuracy
      trainer.enable_checkpointing: false
  discover:
    run: validate --config discover
    options: &twins
      model.name: $finetune/model
      data.extra_path: $corpus/corpus.jsonl
      data.frameworks: [twins]
      analysis.sizes: [200, 1000, 1.5%]
  replication: # the paper's method, on the same pairs
    run: validate --config discover
    options: {<<: *twins, analysis.method: eap}
