-- Puts the result of a submission that has no record in the outbox. Inputs: key, document, limit.
-- Results: the fields of Go's OutboxEntry, or none if the outbox is full.
local packed = put_in_outbox({key = input.key, document = input.document}, input.limit, now + OUTBOX_RESERVATION)
return reply({key = packed and input.key, packed = packed})
