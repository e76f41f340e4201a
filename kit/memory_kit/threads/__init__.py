"""Reading checkpoints into plain records. Nothing here displays anything."""
