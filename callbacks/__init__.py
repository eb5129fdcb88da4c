"""Lightning callbacks that analyse a model and write results."""
