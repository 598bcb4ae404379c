"""Random tabletop scenes with rough, glossy things, to train the rig's network on."""
