name: process_refund
description: Refund items of an order to the original payment method.
parameters:
  type: object
  properties:
    order_id:
      type: string
      pattern: ^[A-Z]{2}\d{9}$
    items:
      type: array
      description: What is being refunded.
      minItems: 1
      items:
        type: object
        properties:
          sku: {type: string, minLength: 1}
          quantity: {type: integer, minimum: 1}
        required: [sku, quantity]
        additionalProperties: false
    amount:
      type: number
      description: The total to refund, in the order's currency.
      exclusiveMinimum: 0
      multipleOf: 0.01
    reason:
      type: string
      enum: [damaged, wrong_item, not_delivered, changed_mind]
    note:
      type: string
      description: Anything the warehouse should know.
      maxLength: 500
    notify:
      $ref: shared/contact.yaml
  required: [order_id, items, amount, reason]
  additionalProperties: false
