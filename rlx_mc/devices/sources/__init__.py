"""Independent, controlled and behavioural sources."""
