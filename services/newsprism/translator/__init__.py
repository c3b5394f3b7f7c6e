"""English versions of headlines, for names, lists and briefings."""
