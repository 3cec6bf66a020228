"""Holding captions to what the frames show, with SigLIP 2 (Tschannen et al., arXiv 2502.14786)."""
