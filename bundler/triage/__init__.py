"""Group received bundles by the fingerprint of their primary finding."""
