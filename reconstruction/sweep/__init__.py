"""From a stack of images at known polarizer angles to Stokes maps, with errors and a verdict."""
