"""The privacy policy: known values, names, paths, error text and the final scan."""
