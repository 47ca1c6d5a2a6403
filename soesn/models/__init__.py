"""The two classifiers, and what they share: fit, predict, explain and save."""
