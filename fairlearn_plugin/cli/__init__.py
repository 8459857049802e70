"""The command line: arguments, reading files and printing."""
