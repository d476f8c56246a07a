# The name and the description come from SKILL.md. Telling customers of an outage is a person's
# decision, so no model or agent may ask for this skill.
invocation:
  actors: {model: deny}
parameters:
  type: object
  properties:
    service: {type: string, description: The service that is affected.}
    status: {enum: [investigating, identified, monitoring, resolved], default: investigating}
  required: [service]
