"""The report's sections on implicit causality."""
