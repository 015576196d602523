"""Train the quality gate. `build.build_quality_gate` is the way in."""
