"""Rules for the flight record and the measurements of running Pi processes."""
