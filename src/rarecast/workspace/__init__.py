"""Where things are in a workspace, and what the user has set."""
