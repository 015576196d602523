"""`python -m fundusdesk`."""

from fundusdesk.cli import main

main()
