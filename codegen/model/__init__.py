"""From schemas to the types and checks that the generated modules hold."""
