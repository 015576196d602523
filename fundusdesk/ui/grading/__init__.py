"""The Grading page, and the controls that the Screening page shares with it."""
