"""Where a reply is read and judged. Start at `parsing`, or at `stream` for a stream."""
