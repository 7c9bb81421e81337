"""The stdio service behind `pi-bundle serve`."""
