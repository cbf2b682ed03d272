"""The base of the tool classes, and the steps that their generated checks share."""
