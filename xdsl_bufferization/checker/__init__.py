"""The checking interpreter. It shares no logic with the passes."""
