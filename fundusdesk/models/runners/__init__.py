"""Run an encoder on the processor or on a GPU."""
