"""The entry point. The commands that run all day are sent on before typer is imported."""

import sys


def main() -> None:
    from memsync.cli.entry import run

    sys.exit(run(sys.argv[1:]))


if __name__ == "__main__":
    main()
