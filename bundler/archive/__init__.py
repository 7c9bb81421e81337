"""Pack, sign, verify and open bundles, and read and write signing keys."""
