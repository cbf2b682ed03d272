"""Where a request is built. Start at `prompt`, which gathers all that a provider sends."""
