-- The step after the last one in a range that was still fast.
SELECT toInt64(max(step) + 1) AS began
FROM step_log
WHERE training = ? AND attempt = ? AND step BETWEEN ? AND ? AND seconds < ?
