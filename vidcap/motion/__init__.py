"""Human motion into words."""
