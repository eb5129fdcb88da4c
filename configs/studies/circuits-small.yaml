like: circuits
models: [openai-community/gpt2]
