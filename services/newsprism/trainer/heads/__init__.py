"""Training of the entity head and the tone head on an encoder's frozen hidden states."""
