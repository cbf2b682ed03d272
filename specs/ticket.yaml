name: ticket
description: The record of a support conversation, written when it ends.
output:
  type: object
  properties:
    summary:
      type: string
      description: What the customer wanted and what was done, in a sentence or two.
      maxLength: 500
    category:
      type: string
      enum: [order, shipping, refund, product, other]
    resolved:
      type: boolean
      description: Whether the customer needs nothing more.
  required: [summary, category, resolved]
  additionalProperties: false
