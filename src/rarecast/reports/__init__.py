"""Pages and lists for people. They work offline, and users' text in them stays text."""
