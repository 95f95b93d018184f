"""`python -m monitor` is the `airtally` command."""

from monitor.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
