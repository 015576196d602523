"""Train and evaluate the networks that outline lesions, the disc and the cup."""
