-- Reads one record with its document. Inputs: id, history; max_bytes, beyond which only the document's head is read.
-- Verdicts: done, with the whole document's size; missing.
local r = load(input.id)
if not r then return reply({verdict = 'missing'}) end
local size = document_size(r.id)
return reply({
  verdict = 'done', record = export(r), history = input.history and history(r) or nil,
  size = size, document = read_document(r.id, size <= input.max_bytes and size or r.head_size),
})
