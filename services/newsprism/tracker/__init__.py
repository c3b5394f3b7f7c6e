"""The tracker service: stores articles, assigns stories, and detects copies and bursts."""
