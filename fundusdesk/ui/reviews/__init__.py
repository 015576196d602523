"""What the pages share of grading: the controls, the acts and the history."""
