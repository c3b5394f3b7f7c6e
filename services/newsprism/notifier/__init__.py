"""The notifier: match watches against new articles, and deliver alerts and briefings."""
