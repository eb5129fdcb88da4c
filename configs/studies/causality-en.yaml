title: Implicit causality in English
language: en
models:
  - HuggingFaceTB/SmolLM2-135M
  - HuggingFaceTB/SmolLM2-135M-Instruct
  - HuggingFaceTB/SmolLM2-360M
  - HuggingFaceTB/SmolLM2-360M-Instruct
stages:
  generate:
    each_model: true
    run: validate --config generate
    options: {model.name: $model, data.language: en, data.name_pairs: 3}
  annotate:
    each_model: true
    run: annotate $generate/continuations.csv
    options: {language: en, out: $here/annotated.csv}
  analyze:
    run: analyze $annotate/annotated.csv
