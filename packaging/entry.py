"""The script that both frozen programs start from."""

from fundusdesk.cli import main

if __name__ == "__main__":
    main()
