"""What a workspace remembers: accepted rows, scores and alerts."""
