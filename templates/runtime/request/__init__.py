"""Where a request is built. Start at `prompt`, which gathers all that a provider sends.

`Provider.build_request` makes the prompt, and has the provider's own module lay it out.
"""
