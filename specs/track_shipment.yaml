name: track_shipment
description: List a parcel's scans, newest first.
parameters:
  type: object
  properties:
    tracking_number: {type: string, minLength: 8, maxLength: 32}
    since:
      type: string
      format: date
      description: Leave out scans before this day.
    notify:
      $ref: shared/contact.yaml
  required: [tracking_number]
  additionalProperties: false
