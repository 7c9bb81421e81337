"""Privacy rule 3: find the user's real secrets and identity."""
