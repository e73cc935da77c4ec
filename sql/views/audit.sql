-- One row per change of champion, definition or file status, and per erasure.
SELECT happened_at, actor, action, study, reason
FROM store.audit
