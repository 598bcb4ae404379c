"""Numbers drawn from finished maps: probes, scores, shape cues and the angle study."""
