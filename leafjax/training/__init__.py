"""One training loop for every counter, and the experiments and workdirs around it."""
