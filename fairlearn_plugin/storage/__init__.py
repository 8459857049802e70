"""The stored form of every object, and files that are written whole."""
