"""Pure jax.numpy kernels. Equation numbers are those of Farjon et al. 2021."""
