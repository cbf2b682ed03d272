title: Contact
description: Where the shopper wants to get updates.
type: object
properties:
  email: {type: string, format: email}
  language: {type: string, enum: [en, zh], default: en}
required: [email]
additionalProperties: false
