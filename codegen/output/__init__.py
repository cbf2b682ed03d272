"""The only stage that touches the output folder, and the cache beside it."""
