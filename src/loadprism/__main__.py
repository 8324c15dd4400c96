"""`python -m loadprism`."""

from loadprism.cli import main

if __name__ == "__main__":
    main()
