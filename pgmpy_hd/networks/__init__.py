"""What a network's nodes mean, and the flat layout that the rest of the package computes on."""
