"""The two models of the course: a GCN for nodes and a GIN for whole graphs."""
