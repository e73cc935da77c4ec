-- One row per valid row of the file that is being loaded: who it is about, and its inputs.
CREATE OR REPLACE TEMP TABLE staged AS
SELECT rows.* EXCLUDE (file_id, source_file_id, source_row_number, follow_up_days, died),
    -- An input may have either name, but none starts with an underscore.
    rows.follow_up_days AS _follow_up_days,
    rows.died AS _died,
    inputs.* EXCLUDE (file_id, row_number)
FROM store.rows, {inputs_table} AS inputs
LIMIT 0;

-- One row per staged row that is a duplicate, with the accepted row that it repeats.
CREATE OR REPLACE TEMP TABLE duplicates (
    row_number BIGINT, source_file_id INTEGER, source_row_number BIGINT
);
