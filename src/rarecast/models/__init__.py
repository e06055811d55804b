"""The members of the hybrid ensemble, each fitted over all folds, and their blend."""
