-- Error text that older releases stored in pieces, by primary key.
-- Runs: for a new failure whose row only points to its text
SELECT t.TXT_ORD AS piece_no, t.TXT AS message
FROM {schema}SNP_EXP_TXT t
WHERE t.I_TXT IN :numbers
