"""The report's sections on circuits."""
