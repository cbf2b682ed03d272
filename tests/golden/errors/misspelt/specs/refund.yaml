name: refund
parameters:
  type: object
  properties:
    note: {type: string, maxlength: 80}
    code: {type: string, pattern: "[a-"}
    item: {$ref: "#/$defs/Item"}
  requird: [note]
