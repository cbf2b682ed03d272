"""From types and declarations to the text of Python modules."""
