"""Stage 3: non-rigid ICP on a deformation graph, with an overlap weight on each node of both shapes."""
