"""The subgraph backdoor of Zhang, Jia, Wang and Gong, and a detector for it (lessons 03, 04)."""
