"""Training the strength model, which gives a particle's shock from its own fields."""
