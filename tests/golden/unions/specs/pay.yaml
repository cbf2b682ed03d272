name: pay
description: Pay by card or by transfer.
parameters:
  type: object
  properties:
    method:
      oneOf:
        - type: object
          properties: {kind: {const: card}, last4: {type: string, pattern: '^\d{4}$'}}
          required: [kind, last4]
        - type: object
          properties: {kind: {const: transfer}, due: {type: string, format: date}}
          required: [kind]
    reference: {type: [string, integer, "null"]}
    order_id: {type: string}
    email: {type: string}
  required: [method]
  anyOf: [{required: [order_id]}, {required: [email]}]
