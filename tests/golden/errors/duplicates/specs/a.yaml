name: refund
parameters:
  type: object
