"""Use cases for users, sign-in and API keys."""
