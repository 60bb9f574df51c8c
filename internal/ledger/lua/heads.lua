-- Reads those of the records that the input names which are whole in Redis, with their heads but not their bodies.
local records, heads = {}, {}
for _, id in ipairs(input) do
  local r = read(id, true)
  if r then records[#records + 1], heads[#records + 1] = export(r), read_document(id, r.head_size) end
end
return reply({records = records, heads = heads})
