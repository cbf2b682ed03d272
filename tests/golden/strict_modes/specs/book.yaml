name: book
description: Book a table.
parameters:
  type: object
  properties:
    guests: {type: integer, minimum: 1}
    note: {type: string, maxLength: 80}
  required: [guests]
