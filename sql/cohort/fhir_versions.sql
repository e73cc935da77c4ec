-- A resource that was exported twice counts once, as it was last updated.
DELETE FROM resources
WHERE rowid IN (
    SELECT rowid
    FROM resources
    WHERE id IS NOT NULL
    QUALIFY row_number() OVER (
        PARTITION BY resourceType, id
        ORDER BY try_cast(meta.lastUpdated AS TIMESTAMPTZ) DESC NULLS LAST, rowid DESC
    ) > 1
);
