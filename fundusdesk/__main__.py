"""Where `fundusdesk` and `python -m fundusdesk` start."""


def main() -> None:
    from fundusdesk import cli  # late: the engine process imports this too, and needs no parser

    cli.main()


if __name__ == "__main__":
    main()
