"""What the fault tests break, and the clients that work meanwhile."""
