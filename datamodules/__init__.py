"""LightningDataModules for CuDR, prompt pairs and implicit-causality prompts."""
