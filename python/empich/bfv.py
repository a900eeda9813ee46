"""Computing on ciphertext."""
