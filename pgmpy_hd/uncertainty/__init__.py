"""How sure a fit is: the exact or normal posterior of a point estimate, or the draws of chains."""
