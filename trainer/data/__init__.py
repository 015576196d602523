"""From folders and label files to a labelled, audited and split data set."""
