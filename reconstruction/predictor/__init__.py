"""Polarization predicted from one RGB image, by the two stages of the DensePol paper."""
