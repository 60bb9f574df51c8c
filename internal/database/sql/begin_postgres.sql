{{/* An instance that freezes in a transaction must not keep the others out. And a plan that was made while the table was
nearly empty would go on reading all of it, for each batch, until the table is next analyzed. */ -}}
SELECT set_config('idle_in_transaction_session_timeout', '15s', true), set_config('enable_seqscan', 'off', true)
