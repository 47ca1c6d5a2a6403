"""Our own model: several views of a recording, read by CNNs and by ridge regression."""
