-- One row per valid row of the file that is being loaded: who it is about, and its inputs.
CREATE OR REPLACE TEMP TABLE staged AS
SELECT rows.* EXCLUDE (file_id, source_file_id, source_row_number),
    inputs.* EXCLUDE (file_id, row_number)
FROM store.rows, {inputs_table} AS inputs
LIMIT 0;
