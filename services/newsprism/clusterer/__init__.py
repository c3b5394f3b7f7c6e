"""The clusterer service: groups articles of no known topic into named topics."""
