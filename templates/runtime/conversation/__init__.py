"""Messages, replies and events: plain data that is the same for every provider."""
