"""Finding faults in threads, and mending them."""
