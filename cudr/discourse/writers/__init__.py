"""Language models that write counterfactual second arguments."""
