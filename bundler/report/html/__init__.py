"""The self-contained HTML page of `show --html`."""
