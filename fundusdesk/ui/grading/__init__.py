"""The Grading page: the queues, and an exam with both its eyes."""
