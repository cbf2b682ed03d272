name: search_sku
description: Search the catalogue.
parameters:
  type: object
  properties:
    query: {type: string, minLength: 1, description: Words from a product's name.}
    in_stock_only: {type: boolean, default: false}
    limit: {type: integer, minimum: 1, maximum: 50, default: 10}
  required: [query]
  additionalProperties: false
