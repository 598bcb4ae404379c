"""One raw frame of a polarization camera, as four angles for the fit."""
