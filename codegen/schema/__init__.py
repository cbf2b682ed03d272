"""JSON Schema knowledge that several stages share."""
