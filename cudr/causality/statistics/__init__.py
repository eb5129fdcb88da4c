"""From labels to biases, mixed models and their tests."""
