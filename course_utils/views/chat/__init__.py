"""The chat box: talking to a graph while watching its memory."""
