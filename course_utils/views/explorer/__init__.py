"""The explorer: any thread, checkpoint by checkpoint."""
