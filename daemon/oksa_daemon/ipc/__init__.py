"""How the processes reach each other: messages over ZeroMQ, pixels in a ring, and a roster of who is up."""
