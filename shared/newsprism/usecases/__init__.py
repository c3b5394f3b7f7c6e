"""One function for each user operation, with its defaults, validation and guards."""
