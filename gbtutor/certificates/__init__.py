"""Proofs that no small trigger can change a prediction (lessons 05-07)."""
