"""The estimator, and the steps that it shares with the stages."""
