"""Attacks that flip a few pairs of nodes to mislead a node classifier, and two defences."""
