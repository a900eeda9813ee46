"""Parties and the private allreduce."""
