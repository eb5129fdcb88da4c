title: Circuits for implicit causality, in a foundation model and its instruct twin
models: [HuggingFaceTB/SmolLM2-135M, HuggingFaceTB/SmolLM2-135M-Instruct]
stages:
  twin_scores: # so that each model can be tested with the other's circuits
    run: validate --config bridge
    reported: false
    options: {model.name: $twin, analysis.sizes: [], analysis.checked_edges: 0}
  foundation:
    run: validate --config bridge
    options: {model.name: $model, analysis.circuits: [$twin_scores]}
  instruct:
    run: validate --config bridge
    options: {model.name: $twin, analysis.circuits: [$foundation]}
