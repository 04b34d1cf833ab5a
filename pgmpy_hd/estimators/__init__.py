"""The classes that pgmpy sees."""
