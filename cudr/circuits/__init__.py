"""Edge attribution patching and circuit tests on Hugging Face models."""
