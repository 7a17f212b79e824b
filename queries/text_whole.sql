-- Error text that 11.1.1.5 stored apart from its row, by primary key.
-- Runs: for a new failure whose row only points to its text
SELECT h.FULL_TXT AS message
FROM {schema}SNP_EXP_TXT_HEADER h
WHERE h.I_TXT IN :numbers
