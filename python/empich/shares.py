"""Three-party secret sharing."""
