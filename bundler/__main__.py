"""`python -m bundler` is `pi-bundle`."""

from bundler.cli.main import main

main()
