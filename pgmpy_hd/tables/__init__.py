"""Tables with experience, and the flat layout that the rest of the package computes on."""
