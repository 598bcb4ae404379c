"""Surface normals from stereo and polarization together."""
