"""Lets `python -m monitor` run the commands."""

from monitor.cli.app import main

main()
