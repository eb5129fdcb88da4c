"""The CuDR task: its corpus, splits, prompts and samples."""
