"""From scores and outcomes to circuits, estimates and comparisons."""
