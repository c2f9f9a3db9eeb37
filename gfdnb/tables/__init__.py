"""Users' files, read once into a `Network`, from which features and a `Graph` are derived."""
