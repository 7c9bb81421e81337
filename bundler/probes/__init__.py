"""`doctor` and `bisect`: experiments that start the user's Pi. Their results are unredacted."""
