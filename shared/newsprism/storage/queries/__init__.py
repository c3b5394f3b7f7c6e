"""Read queries over one snapshot (`Reader`) and one article filter (`Filter`)."""
