"""Text in any script: cleaning, language, words and key sentences."""
