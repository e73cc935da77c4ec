-- One row: whether any staged row could repeat or contradict another. If not, all are accepted.
SELECT
    count(patient_id) < count(*)
    OR count(DISTINCT hash(patient_id)) < count(*)
    OR EXISTS (FROM store.rows SEMI JOIN staged USING (patient_id))
FROM staged
