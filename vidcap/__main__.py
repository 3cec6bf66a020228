"""`python -m vidcap`, which is also what `torchrun -m vidcap` starts."""

from vidcap.cli.app import main

if __name__ == "__main__":
    main()
