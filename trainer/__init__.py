"""Training, auditing and benchmarking models. Installed as `fundusdesk_trainer`."""
