title: Implicit causality in German
language: de
models:
  - meta-llama/Llama-3.2-1B
  - meta-llama/Llama-3.2-1B-Instruct
  - meta-llama/Llama-3.2-3B
  - meta-llama/Llama-3.2-3B-Instruct
  - meta-llama/Llama-3.1-8B
  - meta-llama/Llama-3.1-8B-Instruct
  - mistralai/Mistral-Nemo-Base-2407
  - mistralai/Mistral-Nemo-Instruct-2407
stages:
  generate:
    each_model: true
    run: validate --config generate
    # As in the paper, an instruction model writes its reply from the start.
    options: {model.name: $model, data.language: de, data.begin_reply: false}
  annotate:
    each_model: true
    run: annotate $generate/continuations.csv
    options: {language: de, out: $here/annotated.csv}
  analyze:
    run: analyze $annotate/annotated.csv
