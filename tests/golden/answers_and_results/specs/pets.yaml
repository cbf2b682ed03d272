name: rename_pet
description: Give a pet a new name.
annotations: {destructiveHint: true}
parameters:
  type: object
  properties:
    pet: {$ref: pet.yaml}
    new name: {type: string}
  required: [pet]
  additionalProperties: false
input_examples:
  - {pet: {id: 7}, new name: Rex}
result: {$ref: pet.yaml}
---
name: list_pets
description: List all the pets.
result: {type: array, items: {$ref: pet.yaml}}
---
name: mood
description: How the pet feels.
output: {enum: [happy, hungry]}
