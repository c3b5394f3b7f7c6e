"""Entity linking, which is pure: mentions in, entities and their changes out."""
