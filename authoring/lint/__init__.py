"""Rule FM-113 and the structure checks."""
