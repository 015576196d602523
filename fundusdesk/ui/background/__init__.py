"""Work off the window's thread: light jobs in threads, and all of torch in a second process."""
