"""What is read from an analysis: probes, and .meas cards from their text to the folds that compute them."""
