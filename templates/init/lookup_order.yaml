# yaml-language-server: $schema=.tool.schema.json
# In a JSON spec, "$schema": "./.tool.schema.json" does the same for your editor.
name: lookup_order
description: Find an order by its number.
parameters:
  type: object
  properties:
    order_id:
      type: string
      description: Two capital letters and nine digits.
      pattern: '^[A-Z]{2}\d{9}$'
    carrier:
      type: string
      enum: [sf, yto, sto, ems]
  required: [order_id]
  additionalProperties: false
